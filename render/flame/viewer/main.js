// The SVG's use of the viewer: it takes the still picture's place, and has the window to itself.
import { fieldsOfView, readFragment, viewFromFields, writeFragment } from "./address.js";
import { mountViewer } from "./controls.js";
import { html, svg, withAttributes } from "./dom.js";
import { readProfile } from "./profile.js";

function start() {
  const picture = /** @type {SVGSVGElement} */ (document.currentScript?.closest("svg"));
  const profile = readProfile(picture);
  const host = svg("foreignObject", { width: "100%", height: "100%" });
  picture.querySelector(".still")?.replaceWith(host);
  // Otherwise a phone lays out a desktop's width, and shrinks it.
  picture.append(withAttributes(html("meta"), { name: "viewport", content: "width=device-width" }));
  picture.removeAttribute("viewBox");
  picture.setAttribute("zoomAndPan", "disable"); // or Shift+click also drags the document
  picture.classList.add("live");
  picture.style.width = profile.settings.width ? `${profile.settings.width}px` : "100%";

  const viewer = mountViewer(host, profile, {
    view: viewFromFields(readFragment()),
    onChange: (view, gesture) => writeFragment(fieldsOfView(view), gesture),
    keySource: window,
  });
  // Alone in its document, the viewer can have ids, by which scripts find its parts.
  for (const part of host.querySelectorAll("[data-part]"))
    part.id = part.getAttribute("data-part") ?? "";
  addEventListener("hashchange", () => viewer.show(viewFromFields(readFragment())));
}

start();
