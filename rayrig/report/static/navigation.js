// Marks the link to the section that the reader is in.

function markCurrentLink() {
  const links = [...document.querySelectorAll("nav a:not([hidden])")];
  const readingAt = Math.min(innerHeight / 3, 300);
  const hasBegun = ({ hash }) => find(hash)?.getClientRects()[0]?.top < readingAt;
  const current = links.findLast(hasBegun) ?? links[0];
  if (!current || current.ariaCurrent === "true") return;
  const bar = current.parentElement; // On a phone it scrolls sideways.
  bar.scrollLeft = current.offsetLeft - (bar.clientWidth - current.offsetWidth) / 2;
  for (const link of links) link.ariaCurrent = link === current;
}

addEventListener("scroll", markCurrentLink);
new ResizeObserver(markCurrentLink).observe(document.body); // Sections move as they are filled.
