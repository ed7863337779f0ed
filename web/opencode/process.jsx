// How opencode is started and stopped.
import { Input } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { call, useAction } from '../calls.js'
import { NUMBER, TextField } from '../fields.jsx'
import { t } from '../language.js'
import { useTopic } from '../live.js'
import { ActionRow, Group, inPage, Problem, Small } from '../parts.jsx'

/** @type {import('../fields.jsx').Format} */
const COMMAND = { show: (command = '') => command, read: text => text.trim() || 'opencode' }

/**
 * Words with spaces between them, or a JSON list where a word itself needs one.
 * @type {import('../fields.jsx').Format}
 */
const WORDS = {
  show: (/** @type {string[]} */ words = []) =>
    words.every(word => /^[^\s"'[]+$/.test(word)) ? words.join(' ') : JSON.stringify(words),
  read(text) {
    if (!/["'[]/.test(text)) return text.split(/\s+/).filter(Boolean)
    try {
      return JSON.parse(text)
    } catch {
      return text
    }
  },
}

export const Process = () => (
  <>
    <div>
      <TextField
        field="opencode.command"
        label={t('Command', '命令')}
        note={t('A name on PATH, or an absolute path', 'PATH 中的程序名或绝对路径')}
        format={COMMAND}
      />
      <TextField
        field="opencode.args"
        label={t('Arguments', '参数')}
        note={t('Words, or a list like ["a b", "c"]', '以空格分隔，或写作 ["a b", "c"]')}
        format={WORDS}
      />
      <TextField
        field="opencode.idleSeconds"
        label={t('Idle limit', '空闲时限')}
        note={t('Seconds that an unused process stays warm', '闲置进程保持预热的秒数')}
        format={NUMBER}
      />
      <TextField
        field="opencode.stallSeconds"
        label={t('Stall limit', '无响应时限')}
        note={t('Seconds that a run may be silent', '一次运行最多可静默的秒数')}
        format={NUMBER}
      />
      <TextField
        field="opencode.shutdownGraceSeconds"
        label={t('Shutdown grace', '退出宽限')}
        note={t('Seconds to obey a cancel before it is killed', '取消后等待其自行退出的秒数')}
        format={NUMBER}
      />
      <TextField
        field="opencode.memoryLimitMib"
        label={t('Memory limit', '内存上限')}
        note={t(
          'MiB above which a process is replaced between runs (Linux)',
          '进程超过此值（MiB）后将在空闲时被替换（Linux）',
        )}
        format={NUMBER}
      />
    </div>
    <Variables />
  </>
)

function Variables() {
  const names = Object.keys(useTopic('settings')?.values.opencode.env ?? {})
  const [draft, setDraft] = useState({ name: '', value: '' })
  const { run, refusal } = useAction()
  async function set() {
    await call('set_variable', { ...draft, name: draft.name.trim() })
    setDraft({ name: '', value: '' })
  }
  /** @param {'name' | 'value'} part @param {string} label */
  const input = (part, label) => (
    <Input
      className="lark-wide"
      aria-label={label}
      placeholder={label}
      autoComplete="off"
      value={draft[part]}
      onChange={({ target }) => setDraft({ ...draft, [part]: target.value })}
    />
  )
  return (
    <Group title={t('Extra environment', '额外的环境变量')}>
      <p className="lark-note">
        {t('A value may be a key, so it is not shown again.', '变量值可能是密钥，保存后不再显示。')}
      </p>
      <div className="lark-dense">
        {names.map(name => (
          <ActionRow
            key={name}
            title={<code>{name}</code>}
            actions={[[t('Remove', '移除'), () => call('set_variable', { name, value: null })]]}
          />
        ))}
      </div>
      <form className="lark-controls" onSubmit={inPage(() => run(set))}>
        {input('name', t('Name', '变量名'))}
        {input('value', t('Value', '变量值'))}
        <Small type="submit" disabled={!draft.name.trim()}>
          {t('Set', '添加')}
        </Small>
        <Problem>{refusal?.message}</Problem>
      </form>
    </Group>
  )
}
