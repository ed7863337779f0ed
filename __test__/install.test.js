import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import * as fs from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { root, targetDir, toolPath } from '../scripts/lib/checkout.js'
import { answerOf, openChat, saidBy } from './support/chat.js'
import { runCli } from './support/cli.js'
import { delegates, toolResults } from './support/delegation.js'
import { dshEntry } from './support/install.js'
import { startRegistry } from './support/registry.js'
import { callWeb } from './support/web.js'
import { startWorld } from './support/world.js'

const exec = promisify(execFile)
const registry = startRegistry()
const readJson = path => JSON.parse(fs.readFileSync(path, 'utf8'))

/** A dsh that has not been started and lacks the plugin, and its `plugin` command. */
async function bareWorld(t, profile, options) {
  const world = await startWorld({ profile, plugin: false, start: false, opencode: true, ...options })
  t.after(world.close)
  const { dir, home } = world.dsh
  const env = { ...process.env, PATH: toolPath, DSH_HOME: home, DSH_TELEMETRY_DISABLED: '1' }
  Object.assign(env, { npm_config_store_dir: join(dir, 'store'), npm_config_cache_dir: join(dir, 'cache') })
  Object.assign(env, { npm_config_update_notifier: 'false', npm_config_audit: 'false' })
  const plugin = (args, more) =>
    exec(process.execPath, [dshEntry, 'plugin', '--profile', profile, ...args], { cwd: dir, env: { ...env, ...more } })
  return { ...world, plugin }
}

async function streamsAndDelegates(world) {
  const { model } = world
  await model.script('hand it over', delegates('count to three'), { text: ['It said', { gate: 'rest' }, ' three.'] })
  await model.script('count to three', 'One, two, three.')
  const chat = await openChat(world)
  const sent = await chat.say('hand it over')
  await chat.reply(sent, message => answerOf(message) === 'It said')
  await model.release('rest')
  assert.equal(answerOf(await chat.finished(sent)), 'It said three.')
  assert.match(await toolResults(model, 'hand it over'), /One, two, three\./)
}

function filesOf({ pluginDir }) {
  const paths = fs.readdirSync(pluginDir, { recursive: true }).filter(path => !path.startsWith('node_modules'))
  return paths.filter(path => fs.statSync(join(pluginDir, path)).isFile())
}

const RUNS = /^((bin|host|dist)\/[\w-]+\.js|index\.js|cordis\.patch\.yml|package\.json|native\/binding\.cjs)$/
const others = dsh => filesOf(dsh).filter(path => !RUNS.test(path) && !/^(LICENSE|README.*\.md)$/.test(path))
const ADDON = /^native\/dsh-lark-rs\.[\w-]+\.node$/

/** A repository with one commit of the checkout's sources, as they are now. */
async function commitSources(dir) {
  const listed = await exec('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: root })
  for (const path of listed.stdout.split('\0').filter(it => it && fs.existsSync(join(root, it)))) {
    fs.cpSync(join(root, path), join(dir, path))
  }
  const git = (...args) => exec('git', args, { cwd: dir, env: { PATH: process.env.PATH } })
  await git('init', '--quiet')
  await git('add', '.')
  await git('-c', 'user.name=Owner', '-c', 'user.email=owner@example.invalid', 'commit', '--message', 'Sources')
  return (await git('rev-parse', 'HEAD')).stdout.trim()
}

/**
 * A PATH whose cargo hands over the checkout's debug build, in place of minutes of compiling.
 * Every other step of the build is real. With REAL_CARGO=1, so is this one.
 */
function withoutCompiling(dir) {
  if (process.env.REAL_CARGO) return toolPath
  const script = `#!/bin/sh
[ "$*" = 'build --release --package node' ] || exit 1
cp -R "$BUILT"/libnode.* "$BUILT/napi-types" "$(dirname "$NAPI_TYPE_DEF_TMP_FOLDER")"
`
  fs.mkdirSync(dir)
  fs.writeFileSync(join(dir, 'cargo'), script, { mode: 0o755 })
  return [dir, toolPath].join(delimiter)
}

describe('outside the checkout, the plugin', { concurrency: true }, () => {
  test('works from the packed tarball, which holds only what runs', async t => {
    const world = await startWorld({ profile: 'base', opencode: true })
    t.after(world.close)
    await streamsAndDelegates(world)
    assert.match(others(world.dsh).join(), ADDON)
  })

  test('works from a git URL, by building itself', async t => {
    const world = await bareWorld(t, 'base')
    const { dsh } = world
    const source = join(dsh.dir, 'source')
    const [url, commit] = [`git+${pathToFileURL(source)}`, await commitSources(source)]
    const env = { PATH: withoutCompiling(join(dsh.dir, 'tools')), BUILT: join(targetDir, 'debug') }
    Object.assign(env, { CARGO_TARGET_DIR: undefined, npm_config_prefer_offline: 'true' })
    await world.plugin(['add', `--allow-build=dsh-lark-rs@${url}#${commit}`, url], env)
    await world.restart()
    await streamsAndDelegates(world)
    assert.match(others(dsh).join(), ADDON)
  })

  test('works from a registry with its platform package, and its sessions outlive its removal', async t => {
    const world = await bareWorld(t, 'web')
    const { dsh, model } = world
    await world.plugin(['add', 'dsh-lark-rs', `--registry=${await registry}`])
    assert.deepEqual(others(dsh), [])
    const { napi, optionalDependencies, scripts } = readJson(join(dsh.pluginDir, 'package.json'))
    assert.deepEqual([Object.keys(optionalDependencies).length, scripts], [napi.targets.length, undefined])
    await world.restart()
    await streamsAndDelegates(world)

    await dsh.stop()
    await world.plugin(['remove', 'dsh-lark-rs'])
    await dsh.start()
    assert.deepEqual(fs.readdirSync(dirname(dsh.pluginDir)).filter(name => name.startsWith('dsh-lark-rs')), [])
    const [{ sessionId }] = await model.requests('hand it over')
    await model.script('still there?', 'Yes.')
    const content = [{ type: 'text', text: 'still there?' }]
    await callWeb(dsh, 'session.prompt', { sessionId, mode: 'queue', content })
    const request = await model.untilRequest('still there?')
    assert.match(saidBy('assistant', request), /It said three\./)
    assert.deepEqual(
      [request.tools.includes('bash'), request.tools.filter(name => /lark|opencode/.test(name))],
      [true, []],
    )
    assert.ok(fs.existsSync(join(dsh.home, 'lark/lark.db')))
  })

  test('says so when no platform package fits, and dsh boots', async t => {
    const line = new RegExp(`no build for ${process.platform}-${process.arch} is installed.*from its source`)
    const world = await bareWorld(t, 'web', { ready: line })
    const { dsh } = world
    await world.plugin(['add', 'dsh-lark-rs', `--registry=${await registry}`, '--cpu=riscv64'])
    await world.restart()
    assert.equal((await fetch(dsh.url)).status, 200)
    const { code, stderr } = await runCli(dsh, ['doctor'])
    assert.deepEqual([code, line.test(stderr)], [1, true])
  })
})
