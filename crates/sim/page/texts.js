const en = {
  simulator: 'A simulator of Feishu. Nothing here reaches the real service.',
  otherLanguage: '中文',
  chat: 'Chat',
  direct: 'Direct chat',
  group: 'Group',
  topic: 'Topic group',
  speaker: 'Speak as',
  message: 'Message',
  mentionBot: 'Message, with @DSH Agent for the bot',
  groupHint: 'The bot answers Member here once Owner has sent it /invite group.',
  mention: 'Mention someone',
  attach: 'Attach',
  send: 'Send',
  quote: 'Reply',
  quoting: 'Reply to',
  cancelQuote: 'Cancel the reply',
  recall: 'Recall',
  recalled: 'This message was recalled',
  bot: 'BOT',
  offline: 'No bot is connected. The message waits in the history.',
  gone: 'The simulator has stopped.',
  createApp: 'Create the app',
  playsPhone: 'This page plays the phone that scanned the code.',
  approve: 'Approve',
  deny: 'Deny',
  expire: 'Let it expire',
  approved: 'The app is ready, with these scopes:',
  notApproved: 'No app was created.',
  openChat: 'Open the chat',
}

/** @type {typeof en} */
const zh = {
  simulator: '这是飞书模拟器，不会连接真实服务。',
  otherLanguage: 'English',
  chat: '会话',
  direct: '单聊',
  group: '群聊',
  topic: '话题群',
  speaker: '发言身份',
  message: '输入消息',
  mentionBot: '输入消息，@DSH Agent 可唤起机器人',
  groupHint: 'Owner 在这里 @ 机器人发送 /invite group 后，Member 才能使用。',
  mention: '提及某人',
  attach: '附件',
  send: '发送',
  quote: '回复',
  quoting: '回复',
  cancelQuote: '取消回复',
  recall: '撤回',
  recalled: '此消息已撤回',
  bot: '机器人',
  offline: '机器人未连接，消息已留在聊天记录中。',
  gone: '模拟器已停止。',
  createApp: '创建应用',
  playsPhone: '此页面模拟扫码的手机。',
  approve: '同意',
  deny: '拒绝',
  expire: '让二维码过期',
  approved: '应用已就绪，拥有以下权限：',
  notApproved: '未创建应用。',
  openChat: '打开聊天',
}

export const chinese = (new URLSearchParams(location.search).get('lang') ?? navigator.language).startsWith('zh')
export const language = chinese ? 'zh_cn' : 'en_us'
/** @type {typeof en & Record<string, string>} */
export const texts = chinese ? zh : en

export function translatePage() {
  document.documentElement.lang = chinese ? 'zh-CN' : 'en'
  for (const node of document.querySelectorAll('[data-text]')) {
    node.textContent = texts[node.getAttribute('data-text') ?? '']
  }
  for (const node of document.querySelectorAll('[data-label]')) {
    node.ariaLabel = texts[node.getAttribute('data-label') ?? '']
  }
}
