// Changes elements in place, so that the reader's scroll, focus and selected text stay.

// Their content is not the markup's but a script's.
const SCRIPTED = "figure:empty, [data-scripted]";

// Makes an element's children like these. A child stays if one of them has its id, or its place.
function morph(parent, children) {
  let next = parent.firstChild;
  for (const child of [...children]) {
    const kept = counterpart(child, next);
    if (!kept) {
      parent.insertBefore(child, next);
      continue;
    }
    while (next !== kept) next = discard(next);
    makeLike(kept, child);
    next = kept.nextSibling;
  }
  while (next) next = discard(next);
}

// The search for a node without an id never passes one that has, since that would discard it.
function counterpart(node, first) {
  for (let other = first; other; other = other.nextSibling) {
    if (other.nodeName === node.nodeName && other.id === node.id) return other;
    if (other.id && !node.id) break;
  }
  return null;
}

function makeLike(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== model.data) node.data = model.data;
  } else if (!model.matches(SCRIPTED)) {
    for (const name of node.getAttributeNames()) {
      if (!model.hasAttribute(name)) node.removeAttribute(name);
    }
    for (const { name, value } of model.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    morph(node, model.childNodes);
  }
}

// Gives the node after it.
function discard(node) {
  const next = node.nextSibling;
  node.querySelectorAll?.(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  node.remove();
  return next;
}
