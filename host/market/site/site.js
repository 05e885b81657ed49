// Filters the list as the reader types. The query is kept in the address, so that a search can be linked to.
const SHOWN = 100;
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const list = /** @type {HTMLElement} */ (document.getElementById("packages"));
const count = /** @type {HTMLElement} */ (document.getElementById("count"));
const all = [...list.querySelectorAll("li")];

function filter() {
  const words = search.value.normalize("NFKC").toLowerCase().split(/\s+/);
  const found = all.filter((item) => words.every((word) => item.dataset.words?.includes(word)));
  list.replaceChildren(...found.slice(0, SHOWN));
  count.textContent = `Packages: ${found.length} of ${all.length}${found.length > SHOWN ? `. The first ${SHOWN} are shown` : ""}`;
}

search.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
search.addEventListener("input", () => {
  filter();
  history.replaceState(null, "", `#${new URLSearchParams({ q: search.value })}`);
});
filter();
