// Calls to the studio's server (see server.py). Each throws an Error whose message is for the user, with the `field`
// that it is about, if any.

const LOST = "The studio has stopped. Start `physdiff studio` again, and open the address that it prints. Your takes are kept.";

export const setup = JSON.parse(document.querySelector("#data").textContent);

/** Sends a form, or a file's bytes, and returns the answer. A job's stages go to `onStage`, and `signal` cancels it. */
export async function ask(route, form = {}, { signal, onStage } = {}) {
  const reader = (await post(route, form, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  for (let chunk; !(chunk = await reach(reader.read())).done; ) {
    const [rest, ...later] = chunk.value.split("\n");
    line += rest;
    for (const next of later) {
      const event = checked(JSON.parse(line));
      if (!event.stage) return event;
      onStage(event);
      line = next;
    }
  }
  throw new Error(LOST);
}

/** Sends the file that an input has been given, and empties the input, so that the same can be chosen again. */
export async function upload(route, input) {
  const [file] = input.files;
  try {
    if (file.size > setup.maxUploadBytes) throw new Error(setup.tooLarge);
    return await ask(`${route}?${new URLSearchParams({ name: file.name })}`, new Blob([await file.arrayBuffer()]));
  } catch (error) {
    throw Object.assign(new Error(error.message), { subject: [file.name, error.field].filter(Boolean).join(", ") });
  } finally {
    input.value = "";
  }
}

/** Returns a file's name and its bytes. */
export async function download(form) {
  const response = await post("download", form);
  if (!response.ok) checked(await response.json());
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  return { name, blob: await reach(response.blob()) };
}

/** The name of an uploaded file, from its key. */
export function fileName(key) {
  return key.split("/").at(-1);
}

function post(route, form, signal) {
  return reach(fetch(route, { method: "POST", body: form instanceof Blob ? form : JSON.stringify(form), signal }));
}

function reach(promise) {
  return promise.catch(() => Promise.reject(new Error(LOST)));
}

function checked(event) {
  if (event.error) throw Object.assign(new Error(event.error), { field: event.field });
  return event;
}
