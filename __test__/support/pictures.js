// Pictures for tests to send.
import { crc32, deflateSync } from 'node:zlib'

const SIGNATURE = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1')

function word(number) {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(number)
  return bytes
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data])
  return Buffer.concat([word(data.length), body, word(crc32(body))])
}

/** A grey PNG that is darker towards its top. */
export function png(width, height) {
  const row = (_, y) => Buffer.alloc(width + 1, Math.floor((y * 255) / height)).fill(0, 0, 1)
  return Buffer.concat([
    SIGNATURE,
    chunk('IHDR', Buffer.concat([word(width), word(height), Buffer.from([8, 0, 0, 0, 0])])),
    chunk('IDAT', deflateSync(Buffer.concat(Array.from({ length: height }, row)))),
    chunk('IEND', Buffer.alloc(0)),
  ])
}

export const sizeOfPng = bytes => [bytes.readUInt32BE(16), bytes.readUInt32BE(20)]
