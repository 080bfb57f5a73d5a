// A frame does not inherit the notebook's colours, so it looks them up, and again when they change.
function followTheme() {
  const outside = getComputedStyle(window.frameElement);
  for (const name of ["--paper", "--ink"]) document.body.style.setProperty(name, outside.getPropertyValue(name));
}
if (window.frameElement) {
  followTheme();
  setInterval(followTheme, 500);
}
