import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { call } from '../calls.js'
import { Decisions, ofDelegations } from '../decisions.jsx'
import { facts, moment, say, t } from '../language.js'
import { useTopic } from '../live.js'
import { ActionRow, Group, Section, Tabs } from '../parts.jsx'
import { History, toolCalls } from './history.jsx'
import { Models } from './models.jsx'
import { Process } from './process.jsx'

export function OpencodeSection() {
  const running = useTopic('running') ?? []
  return (
    <Section
      title="OpenCode"
      intro={t(
        'Any agent can hand a task to opencode, with its own model and tools.',
        '任何智能体都可以把任务委派给 opencode，由它用自己的模型和工具完成。',
      )}
    >
      <Decisions decisions={ofDelegations(useTopic('decisions'), running)} />
      {running.length > 0 && (
        <Group title={t('Running', '运行中')}>
          {running.map(({ run, activity, waiting }) => (
            <div key={run.id} className="lark-card">
              <ActionRow
                mark={<StateDot state={waiting ? 'warning' : 'ongoing'} />}
                title={run.task}
                note={facts(
                  waiting ? t('Waiting for a decision', '正在等待答复') : say(activity),
                  run.model,
                  toolCalls(run),
                  moment(run.startedMs),
                )}
                actions={[[t('Cancel', '取消'), () => call('cancel_run', run.id)]]}
              />
            </div>
          ))}
        </Group>
      )}
      <Tabs
        tabs={[
          [t('Models and rights', '模型与权限'), <Models />],
          [t('Process', '进程'), <Process />],
          [t('History', '历史记录'), <History />],
        ]}
      />
    </Section>
  )
}
