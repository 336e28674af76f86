// Inflates the plotting library. This runs before the page's data is read, and the library is a
// script of its own, so that the browser compiles it meanwhile.

const KINDS_OF_TRACE = ["bar", "box", "heatmap"]; // Besides scatter, which Plotly always has.

// page.py has the library call this, with a function that sets up each kind that it has.
function neededKinds(setUps) {
  const kinds = [];
  const isMissing = (name) => !kinds.some((kind) => kind.name === name);
  for (const setUp of setUps) if (KINDS_OF_TRACE.some(isMissing)) kinds.push(setUp());
  return kinds;
}

const plotlyLoaded = (async () => {
  const packed = atob(document.getElementById("plotly").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = packed.charCodeAt(index);
  const source = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const headers = { "Content-Type": "text/javascript; charset=utf-8" };
  const src = URL.createObjectURL(await new Response(source, { headers }).blob());
  await new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror })),
  );
  URL.revokeObjectURL(src);
})();
