// Calls to the studio's server (see server.py). Each throws an Error whose message is for the user.

/** Yields a job's events. Aborting the signal cancels the job. */
export async function* events(address, body, signal) {
  const reader = (await reach(fetch(address, { method: "POST", body, signal }))).body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  for (let chunk; !(chunk = await reach(reader.read())).done; ) {
    const [rest, ...later] = chunk.value.split("\n");
    line += rest;
    for (const next of later) {
      yield checked(JSON.parse(line));
      line = next;
    }
  }
}

export async function file(fields) {
  const response = await reach(fetch(`download?${fields}`));
  return response.ok ? reach(response.blob()) : checked(await response.json());
}

export const LOST = "The studio has stopped. Start `physdiff studio` again, and open the address that it prints.";

function reach(promise) {
  return promise.catch(() => Promise.reject(new Error(LOST)));
}

function checked(event) {
  if (event.error) throw new Error(event.error);
  return event;
}
