import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { FrameReader, KiB, MiB } from '../src/index.ts';
import { ScribblingBuffers } from '../src/simulated/buffers.ts';

const SEEDED = { seed: 1, numRuns: 300 };

function prefix(frameBytes: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(frameBytes);
  return bytes;
}

/** Pushes the stream in chunks of the given sizes, over and over, and takes the frames after each. */
function readInChunks(reader: FrameReader, stream: Buffer, chunkSizes: readonly number[]): Buffer[] {
  const frames: Buffer[] = [];
  for (let position = 0, turn = 0; position < stream.length; turn++) {
    const chunk = stream.subarray(position, position + (chunkSizes[turn % chunkSizes.length] ?? 1));
    position += chunk.length;
    reader.push(Buffer.from(chunk));
    for (let frame = reader.next(); frame !== undefined; frame = reader.next()) frames.push(frame);
  }
  return frames;
}

const streamOf = (frames: readonly Buffer[]): Buffer =>
  Buffer.concat(frames.flatMap((frame) => [prefix(frame.length), frame]));
const chunkSizesUpTo = (max: number, min = 1) => fc.array(fc.integer({ min, max }), { minLength: 1 });

describe('FrameReader', () => {
  it('returns the same frames however the stream is cut', () => {
    const smallFrames = fc.array(
      fc.uint8Array({ maxLength: 40, size: 'max' }).map((bytes) => Buffer.from(bytes)),
    );
    const property = fc.property(smallFrames, chunkSizesUpTo(100), (frames, chunkSizes) => {
      const reader = new FrameReader(40);
      expect(readInChunks(reader, streamOf(frames), chunkSizes)).toEqual(frames);
      expect(reader.heldBytes).toBe(0);
    });
    fc.assert(property, SEEDED);
  });

  it('keeps nothing of a borrowed chunk, however few frames are taken while it lasts', () => {
    const frameSizes = fc.array(fc.oneof(fc.nat(40), fc.nat(20 * KiB)));
    const takes = fc.array(fc.nat(3), { minLength: 1 });
    const cases = fc.record({
      frameSizes,
      takes,
      chunkSizes: chunkSizesUpTo(30 * KiB, 50),
      pooled: fc.boolean(),
    });
    const property = fc.property(cases, ({ frameSizes, takes, chunkSizes, pooled }) => {
      const frames = frameSizes.map((bytes, index) => Buffer.alloc(bytes, `frame ${index}`));
      const stream = streamOf(frames);
      const reader = new FrameReader(MiB, pooled ? new ScribblingBuffers() : undefined, KiB);
      const read: Buffer[] = [];
      const take = (count: number) => {
        for (let left = count; left > 0; left--) read.push(...[reader.next()].filter((frame) => frame));
      };
      for (let position = 0, turn = 0; position < stream.length; turn++) {
        const chunk = Buffer.from(stream.subarray(position, position + chunkSizes[turn % chunkSizes.length]));
        position += chunk.length;
        reader.borrow(chunk, () => take(takes[turn % takes.length]));
        chunk.fill(0xff);
      }
      take(frames.length);
      expect(streamOf(read).equals(stream)).toBe(true);
    });
    fc.assert(property, SEEDED);
  });

  it('assembles frames that outgrow their first allowance', () => {
    const frameSize = fc.integer({ min: 200 * KiB, max: 3 * MiB });
    const property = fc.property(frameSize, chunkSizesUpTo(400 * KiB, 8 * KiB), (frameBytes, chunkSizes) => {
      const frames = [Buffer.alloc(frameBytes, 'varve!?'), Buffer.from('next')];
      const read = readInChunks(new FrameReader(3 * MiB), streamOf(frames), chunkSizes);
      expect(streamOf(read).equals(streamOf(frames))).toBe(true);
    });
    fc.assert(property, { ...SEEDED, numRuns: 20 });
  });

  it('refuses a frame over the limit from its prefix alone', () => {
    const property = fc.property(
      fc.integer({ min: 101, max: 2 ** 32 - 1 }),
      chunkSizesUpTo(4),
      (claim, chunkSizes) => {
        const read = () => readInChunks(new FrameReader(100), prefix(claim), chunkSizes);
        expect(read).toThrow(expect.objectContaining({ code: 'TOO_LARGE' }));
      },
    );
    fc.assert(property, SEEDED);
  });

  it('spends little memory on a claim that no bytes back', () => {
    const reader = new FrameReader(100 * MiB);
    expect(readInChunks(reader, Buffer.concat([prefix(100 * MiB), Buffer.alloc(10)]), [5])).toEqual([]);
    expect(reader.heldBytes).toBeLessThanOrEqual(256 * KiB);
  });
});
