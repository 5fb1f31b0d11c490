// Keeps the view in the page's address, so that Back, a reload and a copied link all give it again.
//
// An address ends as in `#hit-3?low=1420e6&sort=-3`: the place that is in view, and then all that is not as at first.

/** @typedef {{ place: string, settings: URLSearchParams }} View */

/** What made the latest entry of the browser's history. */
let lastCause = "";

/** @returns {View} */
export function viewInAddress() {
  lastCause = "";
  const [place, settings] = location.hash.slice(1).split("?");
  return { place, settings: new URLSearchParams(settings) };
}

/**
 * Makes an entry in the history. Changes that have one cause, as the keys typed into one field do, share an entry.
 * @type {(view: View, cause?: string) => void}
 */
export function remember({ place, settings }, cause = "") {
  const fragment = settings.size > 0 ? `#${place}?${settings}` : `#${place}`;
  if (fragment === (location.hash || "#")) return;
  if (cause !== "" && cause === lastCause) history.replaceState(null, "", fragment);
  else history.pushState(null, "", fragment);
  lastCause = cause;
}
