"""Compiled dictionary encoding of long string columns, with an open-addressing hash table.

Strings are loaded eight bytes at a time from Arrow's buffers, and padded to a common width with
0xFF, which UTF-8 never contains. Equal keys are then equal strings, and no branch tests a length.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from elogit.arrays import Int32Array, IntArray, make_readonly
from elogit.jit import jit_without_allocation

type ByteArray = NDArray[np.uint8]
type UInt64Array = NDArray[np.uint64]
type _StringBuffers = tuple[IntArray, ByteArray]

_MAX_STRING_BYTES = 96
_SAMPLE_SIZE = 1 << 14
_KEY_TOO_LONG = -1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY, _MIN_SLOT_COUNT = 4, 1 << 17  # Each collision is a mispredicted branch.


def factorize_strings(chunks: Sequence[pa.Array]) -> tuple[Int32Array, pa.Array] | None:
    """Return a code for each row of `large_string` chunks, and the string of each code.

    Returns None if a string is too long for fixed-width keys to be faster than Arrow's encoder.
    """
    buffers = [
        (
            np.frombuffer(chunk.buffers()[1], np.int64, len(chunk) + 1, 8 * chunk.offset),
            np.frombuffer(chunk.buffers()[2] or b"", np.uint8),
        )
        for chunk in chunks
        if len(chunk)
    ]
    for row_limit in (_SAMPLE_SIZE, None):  # The first rows usually show the width of a key.
        max_length = max(int(np.diff(offsets[:row_limit]).max()) for offsets, _ in buffers)
        if max_length > _MAX_STRING_BYTES:
            break
        if result := _encode_buffers(buffers, max(1, -(-max_length // 8))):
            return result[0], _decode_keys(result[1])
    return None


def _decode_keys(keys: UInt64Array) -> pa.Array:
    key_bytes = keys.astype("<u8", copy=False).view(np.uint8)
    is_data = key_bytes != 0xFF
    offsets = np.append(0, is_data.sum(axis=1).cumsum())
    key_buffers = pa.py_buffer(offsets), pa.py_buffer(key_bytes[is_data])
    return pa.LargeStringArray.from_buffers(len(keys), *key_buffers)


def _pad_tail(offsets: IntArray, data: ByteArray, key_bytes: int) -> Iterator[_StringBuffers]:
    """Split off the last strings into a padded copy, so that a key's load never overruns."""
    safe_count = int(np.searchsorted(offsets[:-1], len(data) - key_bytes, "right"))
    yield offsets[: safe_count + 1], data
    tail = offsets[safe_count:]
    yield tail - tail[0], np.append(data[tail[0] : tail[-1]], np.zeros(key_bytes, np.uint8))


def _encode_buffers(
    buffers: Sequence[_StringBuffers], word_count: int
) -> tuple[Int32Array, UInt64Array] | None:
    """Return the code of each string, and the key of each code as `word_count` words.

    Returns None if a string is longer than that.
    """
    pieces = [piece for buffer in buffers for piece in _pad_tail(*buffer, 8 * word_count)]
    row_counts = [len(offsets) - 1 for offsets, _ in pieces]
    codes = np.empty(sum(row_counts), np.int32)
    is_padding = np.arange(8 * word_count) >= np.arange(8 * word_count + 1)[:, None]
    masks = (is_padding * np.uint8(0xFF)).view("<u8").ravel()
    capacity = 1 << 12
    while True:  # A table that fits in the CPU cache is worth an occasional restart.
        slots = np.full(max(capacity * _SLOTS_PER_KEY, _MIN_SLOT_COUNT), -1, np.int32)
        keys, key_count = np.empty(capacity * word_count, np.uint64), 0
        outputs = np.split(codes, np.cumsum(row_counts))
        for (offsets, data), out in zip(pieces, outputs, strict=False):
            if key_count < capacity:
                inputs = make_readonly(offsets), make_readonly(data), masks, (0,) * word_count
                key_count = _encode_rows(*inputs, slots, keys, key_count, out)
                if key_count == _KEY_TOO_LONG:
                    return None
        if key_count < capacity:
            return codes, keys.reshape(capacity, word_count)[:key_count]
        capacity *= 8


@jit_without_allocation
def load_word(data: ByteArray, offset: int) -> np.uint64:
    """Return the little-endian word at byte `offset`. This compiles to one load."""
    word = np.uint64(0)
    for byte in range(8):
        word |= np.uint64(data[np.uint64(offset) + np.uint64(byte)]) << np.uint64(8 * byte)
    return word


@jit_without_allocation
def _load_key_word(
    data: ByteArray, start: int, masks: UInt64Array, mask_start: int, index: int
) -> np.uint64:
    """Return word `index` of the padded key of the string at `start`."""
    return load_word(data, start + 8 * index) | masks[np.uint64(mask_start + index)]  # type: ignore[no-any-return]


@jit_without_allocation
def _encode_rows(
    offsets: IntArray,
    data: ByteArray,
    masks: UInt64Array,
    key_shape: tuple[int, ...],
    slots: Int32Array,
    keys: UInt64Array,
    key_count: int,
    codes: Int32Array,
) -> int:
    """Write each row's code, inserting new keys, until `keys` is full. Return the key count."""
    word_count = len(key_shape)  # A tuple's length is a compile-time constant, so loops unroll.
    slot_mask = np.uint64(len(slots) - 1)
    for row in range(len(codes)):
        start = offsets[np.uint64(row)]
        length = offsets[np.uint64(row + 1)] - start
        if length > 8 * word_count:
            return _KEY_TOO_LONG
        mask_start = word_count * length
        slot = np.uint64(0)
        for index in range(word_count):
            slot = (slot ^ _load_key_word(data, start, masks, mask_start, index)) * _HASH_MULTIPLIER
            slot ^= slot >> np.uint64(32)
        slot = (slot * _HASH_MULTIPLIER) >> np.uint64(32)
        while True:
            slot &= slot_mask
            code = slots[slot]
            if code < 0:
                code = slots[slot] = key_count
                for index in range(word_count):
                    word = _load_key_word(data, start, masks, mask_start, index)
                    keys[word_count * key_count + index] = word
                key_count += 1
                if word_count * key_count == len(keys):
                    return key_count
                break
            difference = np.uint64(0)
            for index in range(word_count):
                word = _load_key_word(data, start, masks, mask_start, index)
                difference |= keys[np.uint64(word_count * code + index)] ^ word
            if not difference:
                break
            slot += np.uint64(1)
        codes[np.uint64(row)] = code
    return key_count


@jit_without_allocation
def remap_codes_in_place(codes: Int32Array, mapping: Int32Array) -> None:
    """Replace `codes` by `mapping[codes]`."""
    for row in range(len(codes)):
        codes[row] = mapping[np.uint32(codes[row])]
