// dsh's approvals and questions. Rust settles each one; dsh's own prompt is one of the places where it can be answered.
import { randomUUID } from 'node:crypto'
import { directoryOf } from './directory.js'

/** @import { Context } from '@deepseek-ai/cordis' */
/** @import { Agent } from '@deepseek-ai/dsh-agent' */
/** @import { Session, SessionId } from '@deepseek-ai/dsh-session' */
/** @import { ToolExecution } from '@deepseek-ai/dsh-tools' */
/** @import { ApprovalOutcome, ApprovalRequest } from '@deepseek-ai/dsh-user-approval' */
/** @import { AskUserQuestionAnswer, AskUserQuestionRequest } from '@deepseek-ai/dsh-user-questions' */
/** @import { AskedQuestion } from '../types/AskedQuestion.js' */
/** @import { ClosePrompt } from '../types/ClosePrompt.js' */
/** @import { DecisionResponse } from '../types/DecisionResponse.js' */
/** @import { DshApproval } from '../types/DshApproval.js' */
/** @import { DshOutcome } from '../types/DshOutcome.js' */
/** @import { DshQuestions } from '../types/DshQuestions.js' */
/** @import { PromptOutcome } from '../types/PromptOutcome.js' */
/** @import { QuestionAnswer } from '../types/QuestionAnswer.js' */
/** @import { ShowPrompt } from '../types/ShowPrompt.js' */

const MAX_ANCESTORS = 64

/**
 * Names the session that asks for a decision, and the one that a person is looking at.
 * @param {Context} ctx
 * @param {Session} session
 * @param {string} [call]
 * @returns {import('../types/Asker.js').Asker}
 */
export function askerOf(ctx, session, call) {
  let root = session.header.id
  /** @type {typeof session.header | undefined} */
  let header = session.header
  for (let depth = 0; depth < MAX_ANCESTORS && header?.origin === 'subagent' && header.parentSession; depth++) {
    root = header.parentSession
    header = ctx.get('sessions')?.get(root)?.header
  }
  return { session: session.header.id, root, call: call ?? null }
}

/** @param {DecisionResponse} response @returns {PromptOutcome} */
const responded = response => ({ kind: 'responded', response })

/** @param {any} error */
const isDismissal = error => error?.code === 'ASK_CANCELLED'

/** @param {ApprovalOutcome} outcome @returns {PromptOutcome} */
function readOutcome(outcome) {
  // No person cancels an approval: its turn or its UI has gone.
  if (outcome === 'unavailable' || outcome === 'cancelled') return { kind: 'unavailable' }
  return responded({ kind: outcome === 'allowed-once' ? 'allow' : 'reject' })
}

/** @param {AskUserQuestionRequest} request */
const approveLabel = ({ questions: [first, ...more] }) =>
  first.intent?.kind === 'plan-review' && first.detail !== undefined && !more.length ? first.intent.approve : null

/** @param {AskUserQuestionRequest} request @param {AskUserQuestionAnswer} given */
function readAnswers(request, given) {
  const answers = request.questions.map(({ id }, index) => {
    // A model may give two questions the same id.
    const answer = [given.answers[index], ...given.answers].find(it => it?.id === id)
    return { selected: answer?.selected ?? [], typed: answer?.custom ?? null }
  })
  const approve = approveLabel(request)
  if (approve === null) return responded({ kind: 'answers', answers })
  const [{ selected, typed }] = answers
  if (typed !== null) return responded({ kind: 'feedback', text: typed })
  return responded({ kind: selected.length === 1 && selected[0] === approve ? 'allow' : 'reject' })
}

/** @type {import('./lifecycle.js').Seam} */
export function decisions({ ctx, plugin }) {
  /** Prompts of dsh's own that wait to be shown. @type {Map<string, () => Promise<PromptOutcome>>} */
  const held = new Map()
  /** Closes a prompt that we raised ourselves. @type {Map<string, AbortController>} */
  const raised = new Map()
  /** A request names its tool call, but not the arguments. @type {WeakMap<Agent, Set<ToolExecution>>} */
  const running = new WeakMap()

  /**
   * Has Rust settle a request of dsh's own. If Rust cannot, as while the plugin unloads, dsh's prompt does.
   * @template T
   * @param {{signal?: AbortSignal}} request
   * @param {() => Promise<T>} showPrompt
   * @param {(outcome: T) => PromptOutcome} read
   * @param {(prompt: string, signal?: AbortSignal) => Promise<T | Error>} settle
   * @returns {Promise<T>}
   */
  async function race(request, showPrompt, read, settle) {
    const [id, { signal }, closer] = [randomUUID().replaceAll('-', ''), request, new AbortController()]
    Reflect.set(request, 'signal', signal ? AbortSignal.any([signal, closer.signal]) : closer.signal)
    /** @type {Promise<T> | undefined} */
    let prompt
    /** @type {unknown} */
    let dismissal
    const show = () => (prompt ??= Promise.resolve().then(showPrompt))
    held.set(id, () =>
      show().then(read, error => {
        if (isDismissal(error)) dismissal = error
        return { kind: dismissal ? 'dismissed' : 'unavailable' }
      }),
    )
    try {
      const outcome = await settle(id, signal).catch(show)
      if (outcome instanceof Error) throw dismissal ?? outcome
      return outcome
    } finally {
      held.delete(id)
      closer.abort()
    }
  }

  /** @param {ApprovalRequest} request @param {() => Promise<ApprovalOutcome>} next */
  function onApproval(request, next) {
    const { agent, toolName: tool, callId, reason } = request
    return race(request, next, readOutcome, async (prompt, signal) => {
      const calls = [...(running.get(agent) ?? [])].filter(call => call.callId === callId && call.name === tool)
      /** @type {DshApproval} */
      const approval = {
        prompt,
        tool,
        asker: askerOf(ctx, agent.session, calls[0]?.rootCallId ?? callId),
        // Calls that share an id cannot be told apart, so all of them are shown.
        arguments: calls.length > 1 ? calls.map(call => call.arguments) : (calls[0]?.arguments ?? null),
        cwd: directoryOf(ctx, agent.session) ?? '',
        reason: reason ?? null,
      }
      return /** @type {DshOutcome} */ (await plugin.ask('decisions.approval', approval, signal))
    })
  }

  /** @param {AskUserQuestionRequest} request @param {() => Promise<AskUserQuestionAnswer>} next */
  function onQuestions(request, next) {
    const { agent, questions } = request
    // dsh has errors of its own for an empty request, and for a subagent's.
    if (!agent || !questions.length || !ctx.get('agents')?.roots().includes(agent)) return next()
    // From dsh 0.2.1 on, a permission can come as a question. In the chat, a member could grant it to themselves.
    if (questions.some(({ intent }) => String(intent?.kind) === 'approval')) return next()
    if (raised.has(questions[0].id.split(':')[0])) return next()
    /** @param {AskUserQuestionAnswer} given */
    const read = given => readAnswers(request, given)
    return race(request, next, read, async (prompt, signal) => {
      const calls = [...(running.get(agent) ?? [])]
      const call = calls.findLast(it => it.signal === signal) ?? calls.at(-1)
      /** @type {DshQuestions} */
      const asked = {
        prompt,
        asker: askerOf(ctx, agent.session, call?.rootCallId),
        approve: approveLabel(request),
        questions: questions.map(it => ({
          header: it.header ?? null,
          text: it.question,
          detail: it.detail ?? null,
          choices: (it.options ?? []).map(({ label, description = null }) => ({ label, description })),
          multiple: it.multiSelect ?? false,
        })),
      }
      const outcome = /** @type {{Ok: QuestionAnswer[]} | {Err: string}} */ (
        await plugin.ask('decisions.questions', asked, signal)
      )
      if ('Err' in outcome) return new Error(outcome.Err)
      const answers = outcome.Ok.map(({ selected, typed }, index) => ({
        id: questions[index].id,
        selected,
        ...(typed !== null && { custom: typed }),
      }))
      return { answers }
    })
  }

  /** @param {string} id @param {string} session @param {AskedQuestion[]} asked @returns {Promise<PromptOutcome>} */
  async function raise(id, session, asked) {
    const closer = new AbortController()
    raised.set(id, closer)
    const questions = asked.map(({ header, text, detail, choices, multiple }, index) => ({
      id: `${id}:${index}`,
      question: text,
      multiSelect: multiple,
      options: choices.map(({ label, description }) => ({ label, ...(description && { description }) })),
      ...(header && { header }),
      ...(detail && { detail }),
    }))
    /** @type {PromptOutcome} */
    const unshown = { kind: ctx.get('webServer') ? 'listed' : 'unavailable' }
    try {
      const request = {
        agent: ctx.get('agents')?.get(/** @type {SessionId} */ (session)),
        questions,
        signal: closer.signal,
      }
      const given = request.agent && (await ctx.get('userQuestions')?.ask(request))
      return given ? readAnswers(request, given) : unshown
    } catch (error) {
      return isDismissal(error) ? { kind: 'dismissed' } : unshown
    } finally {
      raised.delete(id)
    }
  }

  ctx.on(
    'tools/pre-execute',
    (call, next) => {
      if (call.agent) running.set(call.agent, (running.get(call.agent) ?? new Set()).add(call))
      return next()
    },
    { prepend: true },
  )
  ctx.on('tools/result', call => void (call.agent && running.get(call.agent)?.delete(call)))
  // Without `prepend` the web UI takes a request and waits, even with no browser open.
  ctx.on('approval/request', onApproval, { prepend: true })
  ctx.on('user-questions/request', onQuestions, { prepend: true })
  ctx.inject(['userQuestions'], scope => scope.effect(() => wrapAsk(scope.userQuestions, onQuestions)))
  ctx.effect(() => () => raised.forEach(closer => closer.abort()))

  return {
    /** @param {ShowPrompt} request */
    'decisions.show': ({ id, session, questions }) =>
      questions ? raise(id, session, questions) : (held.get(id)?.() ?? { kind: 'unavailable' }),
    /** @param {ClosePrompt} request */
    'decisions.close': ({ id }) => raised.get(id)?.abort(),
  }
}

/**
 * Before dsh 0.1.2 there is no event for questions, only one provider's seat, which the web UI holds.
 * @param {any} userQuestions
 * @param {(request: AskUserQuestionRequest, next: () => Promise<AskUserQuestionAnswer>) => unknown} listener
 * @returns {() => void} takes the wrapper off again
 */
function wrapAsk(userQuestions, listener) {
  const service = userQuestions[Symbol.for('cordis.original')] ?? userQuestions
  if (!service.registerProvider) return () => {}
  const [{ ask }, before] = [service, Object.getOwnPropertyDescriptor(service, 'ask')]
  /** @param {AskUserQuestionRequest} request */
  service.ask = async function (request) {
    const copy = { ...request }
    return listener(copy, () => ask.call(this, copy))
  }
  return () => (before ? Object.defineProperty(service, 'ask', before) : delete service.ask)
}
