// What opencode works with, and the checks that it does.
import { useState } from 'react'
import { call, Refusal, useAction } from '../calls.js'
import { ChoiceField, TextField } from '../fields.jsx'
import { duration, facts, t } from '../language.js'
import { useTopic } from '../live.js'
import { Problem, Small } from '../parts.jsx'
import { explain } from './advice.js'

/** @import { OpencodeModels } from '../../types/OpencodeModels.js' */

/** @template Value @param {{Ok: Value} | {Err: Parameters<typeof explain>[0]}} outcome */
function passed(outcome) {
  if ('Err' in outcome) throw new Refusal(explain(outcome.Err))
  return outcome.Ok
}

export function Models() {
  const chosen = useTopic('settings')?.values.opencode.model
  // Listing starts opencode, so it waits until someone turns to a model's field.
  const [models, setModels] = useState(/** @type {OpencodeModels | null} */ (null))
  const [finding, setFinding] = useState('')
  const [listing, checking] = [useAction(), useAction()]

  async function list() {
    const listed = passed(await call('opencode_models', null))
    setModels(listed)
    return listed
  }

  async function refresh() {
    const { length } = (await list()).available
    return t(`Models that opencode offers: ${length}`, `opencode 提供 ${length} 个模型`)
  }

  async function test() {
    const model = chosen ?? (await list()).default
    const { answer, durationMs } = passed(await call('test_model', model))
    const time = duration(durationMs)
    return t(`${model} answered in ${time}: ${answer}`, `${model} 在 ${time}内作答：${answer}`)
  }

  async function health() {
    const { version, model, program } = passed(await call('opencode_health', null))
    return facts(t(`opencode ${version} is ready`, `opencode ${version} 已就绪`), model, program)
  }

  /** @param {string} label @param {() => Promise<string>} check */
  const button = (label, check) => <Small onClick={() => checking.run(() => check().then(setFinding))}>{label}</Small>
  const options = models?.available.map(({ id }) => id) ?? []
  const placeholder = t("opencode's default", 'opencode 默认模型')
  return (
    <div>
      <div onFocus={() => models ?? listing.refusal ?? listing.run(list)}>
        <TextField
          field="opencode.model"
          label={t('Model', '模型')}
          note={t('Pick one, or type provider/model', '从列表选择，或输入 provider/model')}
          placeholder={models?.default ?? placeholder}
          options={options}
        />
        <TextField
          field="opencode.smallModel"
          label={t('Small model', '小模型')}
          note={t('Writes session titles', '用于生成会话标题')}
          placeholder={placeholder}
          options={options}
        />
      </div>
      <div className="lark-row">
        {button(t('Refresh list', '刷新列表'), refresh)}
        {button(t('Test model', '测试模型'), test)}
        {button(t('Health check', '健康检查'), health)}
        <p className="lark-note lark-finding" role="status">
          {checking.busy ? t('Asking opencode…', '正在询问 opencode…') : !checking.refusal && finding}
        </p>
        <Problem>{!checking.busy && (checking.refusal ?? (models ? null : listing.refusal))?.message}</Problem>
      </div>
      <ChoiceField
        field="opencode.permissions"
        label={t('Permissions', '权限')}
        note={t("opencode runs outside dsh's sandbox", 'opencode 在 dsh 的沙箱之外运行')}
        choices={[
          ['follow', t('Follow the delegating agent', '跟随发起委派的智能体')],
          ['allow', t('Allow without asking', '直接允许，不询问')],
          ['reject', t('Reject what needs permission', '拒绝需要授权的操作')],
        ]}
      />
      <TextField
        field="opencode.directory"
        label={t('Directory', '目录')}
        note={t('Where every run works', '每次运行的工作目录')}
        placeholder={t("The delegating agent's", '发起委派的智能体的目录')}
      />
    </div>
  )
}
