(() => {
  "use strict";
  const { root, timestamp, base, mode, hint } = document.currentScript.dataset;
  document.currentScript.remove();
  const here = new URL(root, document.baseURI);
  const ARCHIVED = /^\d+(?:[a-z]{2}_[\w-]*)?\/(?=https?:)/;

  const partOf = (url) => url.host === here.host && url.pathname.startsWith(here.pathname)
    && ARCHIVED.test(url.pathname.slice(here.pathname.length));

  function relink(value, as) {
    const text = String(value).trim();
    if (!text || text[0] === "#") return value;
    try {
      if (/^(https?:|\/)/i.test(text) && partOf(new URL(text, here))) return value;
      let url = new URL(text, base);
      if (!/^https?:$/.test(url.protocol)) return value;
      // What a script builds from `location` has our host where it meant its own.
      if (url.host === here.host) url = new URL(url.pathname + url.search + url.hash, base);
      return `${here}${timestamp}${as}/${url}`;
    } catch {
      return value;
    }
  }

  const inMode = (address, as) => here.href + address.slice(here.href.length)
    .replace(ARCHIVED, (old) => `${old.match(/\d+/)[0]}${as}/`);

  const relinkCss = (css) => css.replace(
    /url\(\s*(["']?)(.*?)\1\s*\)/gi,
    (all, _, url) => (relink(url, "im_") === url ? all : `url("${relink(url, "im_")}")`),
  );

  function modeOf(tag, element) {
    if (tag === "a" || tag === "area") return mode;
    if (tag === "script") return element?.type === "module" ? "js_" : `js_${hint}`;
    if (/^(i?frame|embed|object)$/.test(tag)) return "if_";
    if (tag !== "link") return "im_";
    return !element?.rel || /stylesheet/i.test(element.rel) ? `cs_${hint}` : "im_";
  }

  function fixed(element, name, value) {
    const tag = element.localName;
    if (name === "style") return relinkCss(String(value));
    if (name === "srcset") {
      return String(value).replace(
        /([^\s,]\S*?)(,+(?=\s|$)|(?=\s|$)[^,]*)/g, (_, url, rest) => relink(url, "im_") + rest,
      );
    }
    const isLink = /^(src|href|poster|background)$/.test(name) || (name === "data" && tag === "object");
    return isLink ? relink(value, modeOf(tag, element)) : value;
  }

  function wrap(owner, name, change) {
    const native = owner[name];
    if (native) owner[name] = function (...given) { return native.apply(this, change(given, this)); };
  }

  function standIn(owner, name, get, set = () => {}) {
    try {
      Object.defineProperty(owner, name, { configurable: true, get, set });
    } catch {}
  }

  // Requests.
  const at = (index, as) => (given) => given.map((one, n) => (n === index ? relink(one, as) : one));
  wrap(XMLHttpRequest.prototype, "open", at(1, "im_"));
  standIn(XMLHttpRequest.prototype, "withCredentials", () => false);
  wrap(Navigator.prototype, "sendBeacon", at(0, "im_"));
  wrap(window, "fetch", ([asked, options]) => [
    asked instanceof Request ? asked : relink(asked, "im_"),
    { ...options, credentials: "omit", integrity: "", mode: "cors" },
  ]);
  window.Request = new Proxy(Request, {
    construct: (Native, [asked, options]) =>
      new Native(asked instanceof Native ? asked : relink(asked, "im_"), options),
  });

  // Elements. A link keeps the address that it is given until it is in the page, since scripts
  // use links to take URLs apart.
  const setAttribute = Element.prototype.setAttribute;
  wrap(Element.prototype, "setAttribute", ([name, value], element) => {
    const lower = String(name).toLowerCase();
    if (lower === "integrity") return [name, ""];
    return [name, element.localName === "a" && lower === "href" ? value : fixed(element, lower, value)];
  });
  const PROPERTIES = {
    Image: "src srcset", Script: "src", Link: "href", IFrame: "src", Frame: "src", Embed: "src",
    Source: "src srcset", Media: "src", Video: "poster", Track: "src", Input: "src", Object: "data",
  };
  for (const [kind, names] of Object.entries(PROPERTIES)) {
    const prototype = window[`HTML${kind}Element`].prototype;
    for (const name of names.split(" ")) {
      const { get, set } = Object.getOwnPropertyDescriptor(prototype, name);
      standIn(prototype, name, get, function (value) { set.call(this, fixed(this, name, value)); });
    }
  }
  for (const { prototype } of [HTMLScriptElement, HTMLLinkElement]) {
    standIn(prototype, "integrity", () => "");
  }
  const written = (given) => [given.join("").replace(
    /(<(\w+)\b[^<>]*?\s(?:src|href)\s*=\s*)(?:"([^"]*)"|'([^']*)'|([^\s>"']+))/gi,
    (all, before, tag, ...values) => {
      const url = values[0] ?? values[1] ?? values[2];
      const address = relink(url, modeOf(tag.toLowerCase()));
      return address === url ? all : `${before}"${address}"`;
    },
  )];
  wrap(Document.prototype, "write", written);
  wrap(Document.prototype, "writeln", written);

  // What comes by any other way, such as innerHTML, is blocked at first and then put right.
  const WATCHED = ["src", "href", "srcset", "poster", "background", "style"];
  function mend(element) {
    for (const name of WATCHED) {
      const value = element.getAttribute(name);
      const wanted = value && fixed(element, name, value);
      if (wanted !== value) setAttribute.call(element, name, wanted);
    }
    if (element.localName === "style") {
      const css = relinkCss(element.textContent);
      if (css !== element.textContent) element.textContent = css;
    }
  }
  new MutationObserver((changes) => {
    for (const { type, target, addedNodes } of changes) {
      if (type === "attributes" || target.localName === "style") mend(target);
      for (const node of addedNodes) {
        if (node instanceof Element) [node, ...node.querySelectorAll("*")].forEach(mend);
      }
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: WATCHED });

  // Going elsewhere. In a sandbox a frame can send only itself and its own frames anywhere.
  function follow(address, target) {
    const frame = [...document.querySelectorAll("frame, iframe")].find((one) => one.name === target);
    if (frame) frame.src = inMode(address, "if_");
    else if (parent === window) location.href = inMode(address, "");
    else if (target === "_self" || target === window.name) location.href = inMode(address, "if_");
    else parent.postMessage({ warcport: [address, target === "_parent" ? "_self" : target] }, "*");
  }
  const isOurs = (address) => typeof address === "string" && address.startsWith(here.href);
  addEventListener("message", (event) => {
    if (!Array.isArray(event.data?.warcport)) return;
    event.stopImmediatePropagation();
    if (isOurs(event.data.warcport[0])) follow(...event.data.warcport);
  });
  const linkOf = (event) => event.composedPath().find((one) => one.matches?.("a[href], area[href]"));
  for (const type of ["click", "auxclick"]) {
    addEventListener(type, (event) => linkOf(event) && mend(linkOf(event)), true);
  }
  addEventListener("click", (event) => {
    const link = linkOf(event);
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    mend(link);
    const target = link.target || document.querySelector("base[target]")?.target;
    if (target && target !== "_self" && isOurs(link.href)) {
      event.preventDefault();
      follow(link.href, target);
    }
  });
  wrap(HTMLAnchorElement.prototype, "click", (given, link) => (mend(link), given));
  window.open = (url = "", target = "_top") => {
    const address = relink(url, mode);
    if (navigator.userActivation?.isActive && isOurs(address)) follow(address, target);
    return null;
  };
  // The server has wrapped in this whatever a script assigns to something called `location`.
  const isLocation = (place) => {
    try {
      return Object.prototype.toString.call(place) === "[object Location]" || (place?.href, false);
    } catch {
      return true; // Another frame's.
    }
  };
  globalThis.__warcport = (url, place) => (isLocation(place) ? relink(url, mode) : url);
  for (const name of ["pushState", "replaceState"]) {
    const native = History.prototype[name];
    History.prototype[name] = function (state, title, url) {
      try {
        native.call(this, state, title, url == null ? url : relink(url, mode));
      } catch {
        native.call(this, state, title);
      }
    };
  }

  // Stand-ins for what a sandbox makes throw. They last as long as the page.
  const cookies = new Map();
  standIn(Document.prototype, "cookie", () => [...cookies].map((pair) => pair.join("=")).join("; "), (text) => {
    const [, name, value] = String(text).match(/^([^=;]*)=?([^;]*)/);
    const expires = Date.parse(String(text).match(/;\s*expires=([^;]*)/i)?.[1]);
    if (/;\s*max-age=(0\b|-)/i.test(text) || expires < Date.now()) cookies.delete(name.trim());
    else cookies.set(name.trim(), value.trim());
  });
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = Object.create(null);
    const methods = {
      getItem: (key) => items[key] ?? null,
      setItem: (key, value) => { items[key] = String(value); },
      removeItem: (key) => { delete items[key]; },
      clear: () => Object.keys(items).forEach(methods.removeItem),
      key: (index) => Object.keys(items)[index] ?? null,
    };
    const storage = new Proxy(items, {
      get: (_, key) => (key === "length" ? Object.keys(items).length : methods[key] ?? items[key]),
      set: (_, key, value) => (methods.setItem(key, value), true),
    });
    standIn(window, name, () => storage);
  }
  standIn(Document.prototype, "domain", () => new URL(base).hostname);
  delete Navigator.prototype.serviceWorker;
  // The last two could reach the live web, whatever the Content-Security-Policy says.
  for (const name of ["indexedDB", "caches", "cookieStore", "RTCPeerConnection", "webkitRTCPeerConnection"]) {
    delete window[name];
  }

  // Out of the body, the banner is safe from the page's layout and from its innerHTML.
  addEventListener("DOMContentLoaded", () => {
    const banner = document.querySelector("warcport-banner");
    if (banner) document.documentElement.append(banner);
  });
})();
