// Work for the services, one piece at a time, with its progress.
import { ask } from "page/api.js";
import { say } from "page/messages.js";

const find = (selector) => document.querySelector(selector);

/** Returns the ids of the job's takes and its notes, or null if it was cancelled or another is running. */
export async function run(route, form) {
  if (!find("#working").hidden) return null;
  const job = new AbortController();
  const notes = [];
  const onStage = (event) => {
    if (event.note) notes.push(event.note);
    showProgress(event);
  };
  find("#cancel").onclick = () => job.abort();
  say();
  showProgress({ stage: "Starting" });
  try {
    return { ...(await ask(route, form, { signal: job.signal, onStage })), note: notes.join(" ") };
  } catch (error) {
    if (!job.signal.aborted) throw error;
    say("Cancelled.");
    return null;
  } finally {
    showProgress(null);
  }
}

function showProgress(event) {
  find("#working").hidden = !event;
  // Not `disabled`, which would drop the keyboard's place.
  for (const button of document.querySelectorAll(".submit button, #redo")) button.ariaDisabled = Boolean(event);
  if (!event) return;
  find("#stage").textContent = event.total ? `${event.stage}: step ${event.done} of ${event.total}` : `${event.stage}…`;
  if (event.total) find("progress").value = event.done / event.total;
  else find("progress").removeAttribute("value");
}
