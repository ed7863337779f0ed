import { Decisions } from '../decisions.jsx'
import { t } from '../language.js'
import { useTopic } from '../live.js'
import { useNames } from '../names.js'
import { Section, Tabs } from '../parts.jsx'
import { Access, Requests } from './access.jsx'
import { Audit, Conversations } from './activity.jsx'
import { Connection } from './connection.jsx'
import { Doctor } from './doctor.jsx'
import { General } from './general.jsx'

export function LarkSection() {
  const owner = useTopic('access')?.owner
  const nameOf = useNames()

  return (
    <Section
      title={t('Feishu / Lark', '飞书 / Lark')}
      intro={t('Talk to your agent from a chat, wherever you are.', '随时随地，在聊天中使用你的智能体。')}
    >
      <Connection owner={owner ? nameOf(owner) : undefined} />
      <Decisions decisions={useTopic('decisions')} />
      <Requests />
      <Tabs
        tabs={[
          [t('Overview', '概览'), <General />],
          [t('Access', '访问权限'), <Access nameOf={nameOf} />],
          [t('Conversations', '对话'), <Conversations nameOf={nameOf} />],
          [t('Audit log', '审计日志'), <Audit nameOf={nameOf} />],
          [t('Doctor', '诊断'), <Doctor />],
        ]}
      />
    </Section>
  )
}
