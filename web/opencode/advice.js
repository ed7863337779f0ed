// What a person can do about a failure. The plugin's own next steps are written for the model that delegated.
import { t } from '../language.js'

/** @import { OpencodeCategory } from '../../types/OpencodeCategory.js' */

/** @param {{category: OpencodeCategory, detail: string}} failure */
export function explain({ category, detail }) {
  /** @type {Partial<Record<OpencodeCategory, string>>} */
  const advice = {
    notInstalled: t(
      'Run “npm install -g @opencode/cli”, or set the command under Process.',
      '请运行“npm install -g @opencode/cli”，或在“进程”中设置命令。',
    ),
    tooOld: t('Upgrade with “npm install -g @opencode/cli”.', '请运行“npm install -g @opencode/cli”升级。'),
    misconfigured: t("Correct these settings or opencode's own.", '请修正此处的设置或 opencode 自身的配置。'),
    badDirectory: t('Choose another directory.', '请另选一个目录。'),
    notLoggedIn: t(
      "Run “opencode auth login”, or add the provider's key under Process.",
      '请运行“opencode auth login”，或在“进程”中添加服务商的密钥。',
    ),
    quota: t('Wait, add credit or choose another model.', '请稍后再试、充值，或另选一个模型。'),
    modelUnavailable: t('Refresh the list, and choose a model from it.', '请刷新列表，并从中选择模型。'),
  }
  return [detail, advice[category]].join('\n').trim()
}
