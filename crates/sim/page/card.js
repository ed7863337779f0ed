// Draws Card JSON 2.0. The simulator has already chosen the language and turned Markdown into safe `html`.

import { h, truncate } from './dom.js'

/**
 * @typedef {Record<string, any>} Json
 * @typedef {{ source: string, length: number, from: number, since: number }} Typed
 * @typedef {{ typed: Map<string, Typed>, behind: boolean }} Typewriter
 * @typedef {{ config: Json, typewriter: Typewriter, controls: number, inForm: boolean }} Drawing
 */

/** @param {string} html */
export function markdown(html) {
  const node = h('div', { class: 'markdown' })
  node.innerHTML = html
  for (const link of node.querySelectorAll('a')) link.target = '_blank'
  return node
}

/** @param {string} key */
export const picture = (key) => h('img', { src: `/sim/resource/${encodeURIComponent(key)}`, alt: '' })

/**
 * Text that extends a streaming element is typed out; any other text shows at once.
 * @param {HTMLElement} node
 * @param {Json} element
 * @param {Drawing} drawing
 */
function typeOut(node, { element_id: id, content: source }, { config, typewriter }) {
  if (!id) return
  const { print_frequency_ms: tick, print_step: step, print_strategy: strategy } = config.streaming_config ?? {}
  /** @param {Typed} typed */
  const reached = ({ from, since }) =>
    from + Math.floor((performance.now() - since) / (tick?.default || 70)) * (step?.default ?? 1)
  const length = node.textContent.length
  let typed = typewriter.typed.get(id)
  if (!typed || typed.source !== source || !config.streaming_mode) {
    let from = length
    if (typed && config.streaming_mode && source.startsWith(typed.source)) {
      from = strategy === 'delay' ? Math.min(reached(typed), typed.length) : typed.length
    }
    typed = { source, length, from, since: performance.now() }
    typewriter.typed.set(id, typed)
  }
  if (reached(typed) < length) {
    truncate(node, reached(typed))
    typewriter.behind = true
  }
}

/**
 * @param {Json} element
 * @param {Drawing} drawing
 */
function text(element, drawing) {
  const node = element.html === undefined ? h('div', { class: 'plain' }, element.content) : markdown(element.html)
  node.dataset.size = element.text_size ?? ''
  node.dataset.color = element.text_color ?? ''
  node.style.textAlign = element.text_align ?? ''
  if (element.lines) node.style.webkitLineClamp = element.lines
  typeOut(node, element, drawing)
  return node
}

/**
 * @param {Json} container
 * @param {Drawing} drawing
 * @param {string} [kind]
 */
function stack(container, drawing, kind = '') {
  const node = h('div', { class: `stack ${kind}`, 'data-direction': container.direction })
  node.append(...drawAll(container.elements, drawing))
  node.style.padding = container.padding ?? ''
  node.style.gap = container.vertical_spacing ?? ''
  node.dataset.background = container.background_style ?? ''
  return node
}

/**
 * The attributes that every control has. `data-nth` is how the simulator finds it again.
 * @param {Json} element
 * @param {Drawing} drawing
 */
function controlAttributes({ name, required, disabled }, drawing) {
  return { name, required, disabled, 'data-nth': drawing.controls++, 'data-key': name }
}

/** @type {Record<string, (element: Json, drawing: Drawing) => HTMLElement>} */
const ELEMENTS = {
  markdown: text,
  lark_md: text,
  plain_text: text,
  hr: () => h('hr', {}),
  img: (element) => picture(element.img_key),
  div: (element, drawing) => h('div', {}, element.text && draw(element.text, drawing)),
  text_tag: (element) => h('span', { class: 'text_tag', 'data-color': element.color }, element.text.content),
  interactive_container: stack,
  column(element, drawing) {
    const node = stack(element, drawing, 'column')
    if (element.width === 'weighted') node.style.flex = `${element.weight ?? 1} 1 0`
    else node.style.width = element.width ?? ''
    node.style.alignSelf = { center: 'center', bottom: 'end' }[String(element.vertical_align)] ?? ''
    return node
  },
  column_set(element, drawing) {
    const attributes = { class: 'columns', 'data-flex': element.flex_mode, 'data-background': element.background_style }
    const node = h('div', attributes, ...drawAll(element.columns, drawing))
    node.style.gap = element.horizontal_spacing ?? ''
    node.style.justifyContent = element.horizontal_align ?? ''
    return node
  },
  collapsible_panel(element, drawing) {
    const { header, border, expanded = false } = element
    const title = header.title && draw(header.title, drawing)
    const arrow = header.icon && h('i', { class: 'arrow', 'data-position': header.icon_position })
    const attributes = { open: expanded, 'data-expanded': String(expanded), 'data-border': Boolean(border) }
    const node = h('details', attributes, h('summary', {}, title, arrow), stack(element, drawing))
    node.dataset.background = element.background_color ?? ''
    return node
  },
  form(element, drawing) {
    drawing.inForm = true
    const node = h('form', {}, stack(element, drawing))
    drawing.inForm = false
    return node
  },
  button(element, drawing) {
    const look = { class: `button ${element.type ?? ''}`, 'data-size': element.size, 'data-width': element.width }
    const attributes = { ...look, ...controlAttributes(element, drawing) }
    const url = element.behaviors?.find((/** @type {Json} */ it) => it.type === 'open_url')?.default_url
    if (/^https?:/.test(url)) return h('a', { ...look, href: url, target: '_blank' }, element.text?.content)
    const type = drawing.inForm ? (element.form_action_type ?? 'button') : 'button'
    return h('button', { ...attributes, type }, element.text?.content)
  },
  input(element, drawing) {
    const { placeholder, max_length: maxlength, default_value: value, label } = element
    const attributes = { ...controlAttributes(element, drawing), placeholder: placeholder?.content, maxlength }
    const multiline = element.input_type === 'multiline_text'
    const field = multiline
      ? h('textarea', { ...attributes, rows: element.rows ?? 3 }, value)
      : h('input', { ...attributes, value })
    return h('label', { class: 'field' }, label?.content, field)
  },
  select_static(element, drawing) {
    const options = (element.options ?? []).map((/** @type {Json} */ { value, text }) =>
      h('option', { value, selected: value === element.initial_option }, text.content),
    )
    const prompt = h('option', { value: '', hidden: true }, element.placeholder?.content)
    return h('label', { class: 'field' }, h('select', controlAttributes(element, drawing), prompt, ...options))
  },
  multi_select_static(element, drawing) {
    const { name } = controlAttributes(element, drawing)
    const options = (element.options ?? []).map((/** @type {Json} */ { value, text }) => {
      const checked = element.selected_values?.includes(value)
      return h('label', {}, h('input', { type: 'checkbox', name, value, checked }), text.content)
    })
    return h('fieldset', {}, h('legend', {}, element.placeholder?.content), ...options)
  },
}

/**
 * @param {Json} element
 * @param {Drawing} drawing
 * @returns {HTMLElement}
 */
function draw(element, drawing) {
  const node = ELEMENTS[element.tag]?.(element, drawing) ?? h('div', { 'data-color': 'grey' }, `[${element.tag}]`)
  if (element.element_id) node.dataset.key = element.element_id
  node.style.margin = element.margin ?? ''
  return node
}

/**
 * @param {Json[] | undefined} elements
 * @param {Drawing} drawing
 */
function drawAll(elements, drawing) {
  return (elements ?? []).map((element) => draw(element, drawing))
}

/**
 * @param {Json} card
 * @param {Typewriter} typewriter Its `behind` says afterwards whether text is still being typed.
 */
export function drawCard({ config = {}, header, body }, typewriter) {
  const drawing = { config, typewriter, controls: 0, inForm: false }
  typewriter.behind = false
  const top =
    header &&
    h(
      'div',
      { class: 'card-header', 'data-color': header.template, 'data-key': 'header' },
      h('div', { class: 'title' }, draw(header.title, drawing), ...drawAll(header.text_tag_list, drawing)),
      header.subtitle && draw(header.subtitle, drawing),
    )
  return h('div', { class: 'card' }, top, stack(body, drawing, 'card-body'))
}
