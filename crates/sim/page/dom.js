/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean | null | undefined>} attributes
 * @param {Child[]} children Strings stay text.
 */
export function h(tag, attributes, ...children) {
  const node = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) node.setAttribute(name, value === true ? '' : String(value))
  }
  for (const child of children) if (child) node.append(child)
  return node
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id))

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? '') : ''}`

/**
 * Makes `shown` look like `wanted` while keeping its nodes, so that an update loses no open panel, typed text or click.
 * @param {Node} shown
 * @param {Node} wanted
 */
export function morph(shown, wanted) {
  if (!(shown instanceof HTMLElement && wanted instanceof HTMLElement)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue
    return
  }
  // A panel stays as the reader left it, until the card itself changes `expanded`.
  if (shown instanceof HTMLDetailsElement && shown.dataset.expanded === wanted.dataset.expanded) {
    wanted.toggleAttribute('open', shown.open)
  }
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name)
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value)
  }

  const spare = Map.groupBy(shown.childNodes, identity)
  const children = Array.from(wanted.childNodes, (child) => ({ child, kept: spare.get(identity(child))?.shift() }))
  for (const unused of [...spare.values()].flat()) unused.remove()
  for (const [index, { child, kept }] of children.entries()) {
    if (kept) morph(kept, child)
    if (shown.childNodes[index] !== kept || !kept) shown.insertBefore(kept ?? child, shown.childNodes[index] ?? null)
  }
}

/**
 * Cuts a node off after some characters, and gives how many of them were not needed.
 * @param {Node} node
 * @param {number} length
 * @returns {number}
 */
export function truncate(node, length) {
  if (node instanceof Text) {
    node.data = node.data.slice(0, length)
    return length - node.length
  }
  for (const child of Array.from(node.childNodes)) {
    if (length > 0) length = truncate(child, length)
    else child.remove()
  }
  return length
}
