// Talking to the server. Aborting a request cancels its work.

const tab = crypto.randomUUID();

/** What the server or the page has to say against an input. `field` names the control to say it beside. */
export class Mistake extends Error {
  constructor({ message, field = null }) {
    super(message);
    this.field = field;
  }
}

export async function call(path, options = {}) {
  const response = await fetch(path, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new Mistake({ message: "The explorer is not running. Start it again with: cartwheel explore" });
  });
  if (!response.ok) throw new Mistake({ message: await response.text() });
  return response;
}

export async function job(name, form, signal, onProgress) {
  const response = await call(`job/${name}`, { method: "POST", body: JSON.stringify({ ...form, tab }), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  let last = null;
  for (let part; !(part = await reader.read().catch(() => ({ done: true }))).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if ((last = JSON.parse(line)).progress) onProgress(last.progress);
  }
  signal.throwIfAborted();
  if (!last?.result) throw new Mistake(last?.error ?? { message: "The explorer stopped before it could answer." });
  return last.result;
}
