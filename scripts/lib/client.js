// Bundles the browser's side for dsh's loader, which hands its own React and primitives to a factory.
import { build } from 'esbuild'
import { root } from './checkout.js'

export async function buildClient() {
  await build({
    absWorkingDir: root,
    entryPoints: ['client.js'],
    outfile: 'dist/client.js',
    bundle: true,
    jsx: 'automatic',
    format: 'cjs',
    charset: 'utf8',
    target: 'es2022',
    loader: { '.css': 'text' },
    external: ['react', 'react/jsx-runtime', '@deepseek-ai/*'],
    banner: { js: "window.__ModuleLoader__.load({ id: 'dsh-lark-rs', factory(require) { const module = {};" },
    footer: { js: 'return module.exports } })' },
  })
}
