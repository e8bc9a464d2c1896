// Users' text only ever becomes text nodes.
const byId = (id) => document.getElementById(id);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Split at this, a text has its variables at the odd places.
const VARIABLE = /(\b[dnK]\b(?!-NN)|ᵈ)/;

// Appends the text, with its variables set as maths.
function write(element, text) {
  text.split(VARIABLE).forEach((piece, at) => {
    if (piece === "ᵈ") add(add(element, "sup"), "var", { textContent: "d" });
    else if (at % 2) add(element, "var", { textContent: piece });
    else element.append(piece);
  });
  return element;
}

// The same for Plotly, which reads tags in its labels.
function markup(text) {
  const literal = (piece) => piece.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const pieces = text.split(VARIABLE).map(literal);
  return pieces.map((piece, at) => (at % 2 ? `<i>${piece}</i>` : piece)).join("");
}
