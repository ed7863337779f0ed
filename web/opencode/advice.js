// A failure for a person to read. The plugin's own next steps are written for the model that delegated.
import { t } from '../language.js'

/** @import { OpencodeCategory } from '../../types/OpencodeCategory.js' */

/** @returns {Record<OpencodeCategory, string>} */
const causes = () => ({
  notInstalled: t(
    'opencode is not installed. Run “npm install -g @opencode/cli”, or set the command under Process.',
    '未找到 opencode。请运行“npm install -g @opencode/cli”，或在“进程”中设置命令。',
  ),
  tooOld: t(
    'opencode is too old. Upgrade with “npm install -g @opencode/cli”.',
    'opencode 版本过旧。请运行“npm install -g @opencode/cli”升级。',
  ),
  misconfigured: t(
    "A setting is wrong. Correct these settings or opencode's own.",
    '配置有误。请修正此处的设置或 opencode 自身的配置。',
  ),
  badDirectory: t("The directory can't be used. Choose another.", '无法使用该目录。请另选一个。'),
  notLoggedIn: t(
    "opencode is not logged in. Run “opencode auth login”, or add the provider's key under Process.",
    'opencode 尚未登录。请运行“opencode auth login”，或在“进程”中添加提供方的密钥。',
  ),
  quota: t(
    "The provider's limit is reached. Wait, add credit or choose another model.",
    '已达到提供方的用量上限。请稍后再试、充值，或另选一个模型。',
  ),
  modelUnavailable: t(
    'The model is not available. Refresh the list, and choose a model from it.',
    '该模型不可用。请刷新列表，并从中选择模型。',
  ),
  provider: t("The model's provider failed.", '模型提供方出错。'),
  stalled: t('opencode was silent for too long.', 'opencode 长时间没有响应。'),
  emptyAnswer: t('opencode gave no answer.', 'opencode 没有给出回答。'),
  refused: t('The model declined the task.', '模型拒绝了此任务。'),
  outputLimit: t('The answer was too long.', '回答超出了长度上限。'),
  rejected: t('opencode was not allowed to go on.', 'opencode 未获准继续执行。'),
  sessionGone: t('There is no session to continue.', '要接续的会话不存在。'),
  sessionBusy: t('The session is still at work.', '该会话仍在工作中。'),
  crashed: t('opencode ended unexpectedly.', 'opencode 意外退出。'),
  protocol: t(
    "opencode's output could not be read. Run the health check.",
    '无法解析 opencode 的输出。请运行健康检查。',
  ),
})

/**
 * The detail may quote opencode or a provider, so it stays as it came.
 * @param {{category: OpencodeCategory, detail: string}} failure
 */
export const explain = ({ category, detail }) =>
  `${causes()[category]}\n${t(`Details: ${detail}`, `原始信息：${detail}`)}`
