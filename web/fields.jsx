// One setting each. A field saves alone, with the revision that the person was looking at, so a refused value costs
// no other, and a change from another tab is never overwritten unseen.
import { Input } from '@deepseek-ai/dsh-client-ui-primitives'
import { useId, useState } from 'react'
import { call, useAction } from './calls.js'
import { t } from './language.js'
import { showSaved, useTopic } from './live.js'
import { inPage, Row, Small } from './parts.jsx'

/** @import { OpencodeSettings } from '../types/OpencodeSettings.js' */
/** @import { Settings } from '../types/Settings.js' */

/**
 * @typedef {object} FieldProps
 * @property {keyof Settings | `opencode.${keyof OpencodeSettings}`} field
 * @property {string} label
 * @property {string} [note]
 *
 * @typedef {object} Format how a value is typed
 * @property {(value: any) => string} show
 * @property {(text: string) => unknown} read what it cannot read, it passes on for the plugin to refuse
 */

/** @type {Format} */
const OPTIONAL_TEXT = { show: value => value ?? '', read: text => text.trim() || null }

/** @type {Format} */
export const NUMBER = {
  show: value => String(value ?? ''),
  read: text => (/^\s*\d+\s*$/.test(text) ? Number(text) : OPTIONAL_TEXT.read(text)),
}

/** @param {FieldProps} props */
function useField({ field, label, note }) {
  const [snapshot, action, id] = [useTopic('settings'), useAction(), useId()]
  const variable = snapshot?.fixed[field]
  const revision = snapshot?.revision ?? null
  return {
    action,
    revision,
    value: field.split('.').reduce((/** @type {any} */ within, key) => within?.[key], snapshot?.values),
    /** @param {unknown} value */
    save: async (value, seen = revision) =>
      showSaved(await call('change_settings', { revision: seen, values: { [field]: value } })),
    row: {
      title: <label htmlFor={id}>{label}</label>,
      note: variable ? t(`Fixed by ${variable}`, `已由环境变量 ${variable} 固定`) : note,
      error: action.refusal && (action.refusal.field ? t(`${label}: `, `${label}：`) : '') + action.refusal.message,
    },
    control: { id, disabled: !snapshot || Boolean(variable), 'aria-invalid': Boolean(action.refusal) },
  }
}

/** @param {FieldProps & {format?: Format, placeholder?: string, options?: string[]}} props */
export function TextField({ format = OPTIONAL_TEXT, placeholder, options, ...props }) {
  const { action, revision, value, save, row, control } = useField(props)
  const [draft, setDraft] = useState(/** @type {{text: string, from: string, seen: number | null} | null} */ (null))
  const saved = format.show(value)
  const listId = `${control.id}-options`

  /** @param {string} text */
  function edit(text) {
    action.clear()
    setDraft(text === saved ? null : { from: saved, seen: revision, ...draft, text })
  }

  async function submit() {
    if (!draft) return
    // If this is refused, the person has been shown the other value, and may then replace it.
    setDraft({ ...draft, seen: revision })
    await save(format.read(draft.text), draft.seen)
    setDraft(now => (now?.text === draft.text ? null : now))
  }

  const now = saved || t('empty', '空')
  const note = draft && draft.from !== saved ? t(`Saved value: ${now}`, `已保存的值：${now}`) : row.note
  return (
    <form onSubmit={inPage(() => action.run(submit))}>
      <Row {...row} note={note}>
        <Input
          {...control}
          className={format === NUMBER ? 'lark-input lark-short' : 'lark-input'}
          value={draft?.text ?? saved}
          placeholder={placeholder}
          list={options && listId}
          autoComplete="off"
          spellCheck={false}
          onChange={event => edit(event.target.value)}
        />
        {options && (
          <datalist id={listId}>
            {options.map(option => (
              <option key={option} value={option} />
            ))}
          </datalist>
        )}
        {draft && (
          <Small type="submit" variant="primary">
            {t('Save', '保存')}
          </Small>
        )}
      </Row>
    </form>
  )
}

/** @param {FieldProps & {choices: [value: unknown, label: string][]}} props */
export function ChoiceField({ choices, ...props }) {
  const { action, value, save, row, control } = useField(props)
  return (
    <Row {...row}>
      <select
        {...control}
        value={JSON.stringify(value)}
        onChange={({ target }) => action.run(() => save(JSON.parse(target.value)))}
      >
        {choices.map(([choice, label]) => (
          <option key={label} value={JSON.stringify(choice)}>
            {label}
          </option>
        ))}
      </select>
    </Row>
  )
}

/** @param {FieldProps} props */
export function SwitchField(props) {
  const { action, value, save, row, control } = useField(props)
  const toggle = () => action.run(() => save(!value))
  return (
    <Row {...row}>
      <button {...control} type="button" role="switch" aria-checked={Boolean(value)} onClick={toggle} />
    </Row>
  )
}
