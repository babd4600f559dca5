package runlog

import (
	"bytes"
	"compress/gzip"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// blockBytes is how much text is compressed at a time, and so how finely a log is cut.
	blockBytes = 64 << 10
	// bufferBytes is more than MaxBytes since blocks compress less well apart than together.
	bufferBytes = 2 * MaxBytes
	// attemptBytes is counted for each attempt, so that a log of countless silent attempts is cut too.
	attemptBytes = 128
)

// block is a part of one attempt's log.
type block struct {
	attempt int64
	holdfastv1.RunLogPart
}

func (b block) end() int64 { return end(b.RunLogPart) }

// buffer takes a log of any length, and keeps its start and its end in bounded memory.
type buffer struct {
	blocks []block
	bytes  int
	// open is the block that text will become.
	open block
	text bytes.Buffer
}

// begin starts the lines of another attempt, with an empty block that stands for it if it has none.
func (b *buffer) begin(attempt int64) {
	b.seal()
	b.push(block{attempt: attempt})
}

// add takes one or more lines, without the last newline.
func (b *buffer) add(lines string) {
	if b.text.Len()+len(lines) > blockBytes {
		b.seal()
	}
	start := b.text.Len()
	b.text.WriteString(lines)
	b.text.WriteByte('\n')
	b.open.Lines += countLines(b.text.Bytes()[start:])
}

// skip notes lines that are missing.
func (b *buffer) skip(lines int64, why holdfastv1.MissingLines) {
	b.seal()
	b.open.Lines, b.open.Missing = lines, why
	b.push(b.open)
}

func (b *buffer) seal() {
	if b.text.Len() > 0 {
		b.open.Data = snapshot.Compress(b.text.Bytes())
		b.text.Reset()
		b.push(b.open)
	}
}

func (b *buffer) push(sealed block) {
	b.blocks = append(b.blocks, sealed)
	if b.bytes += cost(b.blocks, len(b.blocks)-1); b.bytes > bufferBytes {
		b.blocks = cut(b.blocks, bufferBytes)
		b.bytes = size(b.blocks)
	}
	b.open = block{attempt: sealed.attempt, RunLogPart: holdfastv1.RunLogPart{FirstLine: sealed.end()}}
}

// snapshot returns all that the buffer has. It does not seal, or a slow log would become many small blocks.
func (b *buffer) snapshot() []block {
	blocks := slices.Clone(b.blocks)
	if b.text.Len() > 0 {
		last := b.open
		last.Data = snapshot.Compress(b.text.Bytes())
		blocks = append(blocks, last)
	}
	return blocks
}

// since returns the lines of one attempt's blocks from a line on.
func since(blocks []block, line int64) []block {
	blocks = slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.end() <= line })
	if len(blocks) == 0 || blocks[0].FirstLine >= line {
		return blocks
	}
	first := &blocks[0]
	if first.Missing == "" {
		var text bytes.Buffer
		number := first.FirstLine
		_ = eachLine(first.Data, first.Lines, func(l string) error { // The buffer compressed this data itself.
			if number++; number > line {
				text.WriteString(l + "\n")
			}
			return nil
		})
		first.Data = snapshot.Compress(text.Bytes())
	}
	first.FirstLine, first.Lines = line, first.end()-line
	return blocks
}

// fit returns what is kept of the blocks, in as few as possible.
func fit(blocks []block) []block {
	whole := coalesce(blocks)
	if size(whole) > MaxBytes && !slices.ContainsFunc(whole, isCut) {
		for i, b := range whole {
			if text, err := gzip.NewReader(bytes.NewReader(b.Data)); err == nil {
				whole[i].Data = snapshot.CompressFrom(text)
			}
		}
	}
	if size(whole) <= MaxBytes {
		return whole
	}
	return coalesce(cut(blocks, MaxBytes))
}

// cut leaves out the middle of blocks that are larger than limit. Neither the start nor the end reaches past an earlier
// cut, so the result has only one.
func cut(blocks []block, limit int) []block {
	if size(blocks) <= limit {
		return blocks
	}
	from, to, used := 0, len(blocks), 0
	for ; !isCut(blocks[from]) && used+cost(blocks, from) <= limit/2; from++ {
		used += cost(blocks, from)
	}
	for ; to > from && !isCut(blocks[to-1]) && used+cost(blocks, to-1) <= limit; to-- {
		used += cost(blocks, to-1)
	}
	middle := slices.Clone(blocks[from:to])
	for i := range middle {
		middle[i].Data, middle[i].Missing = nil, holdfastv1.LinesCut
	}
	return slices.Concat(blocks[:from], coalesce(middle), blocks[to:])
}

func isCut(b block) bool { return b.Missing == holdfastv1.LinesCut }

func size(blocks []block) (n int) {
	for i := range blocks {
		n += cost(blocks, i)
	}
	return n
}

func cost(blocks []block, i int) int {
	if i > 0 && blocks[i].attempt != blocks[i-1].attempt {
		return len(blocks[i].Data) + attemptBytes
	}
	return len(blocks[i].Data)
}

// coalesce joins neighbours that are alike. Gzipped texts that are joined are the gzipped form of the joined texts.
func coalesce(blocks []block) (joined []block) {
	for _, b := range blocks {
		if n := len(joined) - 1; n >= 0 && joined[n].attempt == b.attempt && joined[n].Missing == b.Missing {
			joined[n].Lines += b.Lines
			joined[n].Data = append(joined[n].Data, b.Data...)
			continue
		}
		b.Data = slices.Clip(b.Data) // Appending must not write into the caller's array.
		joined = append(joined, b)
	}
	return joined
}

func parts(blocks []block) []holdfastv1.RunLogPart {
	var parts []holdfastv1.RunLogPart
	for _, b := range blocks {
		if b.Lines > 0 || b.Missing != "" {
			parts = append(parts, b.RunLogPart)
		}
	}
	return parts
}
