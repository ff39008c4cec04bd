// The page may turn no text into markup. Leaflet needs this one exception, to see whether the browser has SVG.
globalThis.trustedTypes?.createPolicy("default", { createHTML: (text) => (text === "<svg/>" ? text : null) });
