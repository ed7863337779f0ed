// The audit log's actions in words. It stores them by an English name, and a press by its button's name.
import { t } from '../language.js'

/** @type {Record<string, [en: string, zh: string]>} */
const BUTTONS = {
  allow: ['Allow', '允许'],
  always: ['Always allow', '始终允许'],
  continue: ['Continue', '继续'],
  diff: ['Diff', '查看改动'],
  discard: ['Discard', '丢弃'],
  'discard-late': ['Discard', '丢弃'],
  ignore: ['Ignore', '忽略'],
  join: ['Add to this turn', '加入当前轮'],
  reject: ['Reject', '拒绝'],
  resume: ['Continue here', '在这里继续'],
  'run-late': ['Run', '执行'],
  'stop-safe-task': ['Stop', '停止'],
}

/** @type {Record<string, string>} */
const CHINESE = {
  'add bot': '将机器人加入群',
  admit: '批准申请',
  'allowed always': '始终允许',
  'allowed by rule': '按规则允许',
  'allowed once': '允许一次',
  answer: '提交回答',
  answered: '已回答',
  'approved plan': '批准计划',
  'cancel delegation': '取消委派',
  'change settings': '修改设置',
  choose: '选择答案',
  command: '点击命令按钮',
  'create worktree': '创建工作树',
  'disable plugin': '停用插件',
  disconnect: '断开连接',
  dismissed: '关闭请求',
  'enable plugin': '启用插件',
  expired: '请求失效',
  'forget app': '移除应用',
  'ignore request': '忽略申请',
  'install guardian': '安装守护进程',
  'invite group': '邀请群',
  'make admin': '设为管理员',
  'make member': '设为成员',
  menu: '点击菜单',
  'merge worktree': '合并工作树',
  message: '发送消息',
  notify: '发送通知',
  reconnect: '重新连接',
  rejected: '拒绝请求',
  'remove group': '移除群',
  'remove person': '移除人员',
  'remove worktree': '移除工作树',
  'safe mode task': '执行安全模式任务',
  'send file': '发送文件',
  'sent plan back': '退回计划',
  'set up app': '配置应用',
  stop: '停止任务',
  'switch session': '切换会话',
  unanswerable: '请求无人可答',
  undo: '撤销改动',
  'uninstall guardian': '卸载守护进程',
  'use tool': '使用工具',
}

/** A command, such as `/new`, reads the same in both languages. @param {string} action */
export function inWords(action) {
  const button = BUTTONS[action]
  return button ? t(`press “${button[0]}”`, `点击“${button[1]}”`) : t(action, CHINESE[action] ?? action)
}
