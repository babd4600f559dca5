package engine

import "bytes"

// MaxPlanText is the size of the largest plan text that fits in a Secret or a ConfigMap.
const MaxPlanText = 1<<20 - 1024

// Head keeps the start of a plan's text, in whole lines: half a secret could not be masked.
type Head struct {
	kept []byte
	cut  bool
}

func (h *Head) Write(p []byte) (int, error) {
	room := MaxPlanText - len(h.kept)
	h.kept = append(h.kept, p[:min(len(p), room)]...)
	h.cut = h.cut || len(p) > room
	return len(p), nil
}

func (h *Head) String() string {
	if !h.cut {
		return string(h.kept)
	}
	return string(h.kept[:bytes.LastIndexByte(h.kept, '\n')+1]) + "\n(The rest is left out: the plan is over 1 MiB.)\n"
}
