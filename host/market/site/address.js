// Puts the catalogue's own address into its commands, unless the market's keeper gave one.
{
  const script = /** @type {HTMLScriptElement} */ (document.currentScript);
  const root = new URL(".", script.src).href;
  const word = /^[\w:/.%-]+$/.test(root) ? root : `'${root.replaceAll("'", "%27")}'`;
  for (const place of document.querySelectorAll(".address")) place.textContent = word;
}
