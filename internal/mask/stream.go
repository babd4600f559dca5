package mask

// Reach is how much of a stream CleanPart needs on either side of a part, to find any secret that lies across a cut.
func (m *Masker) Reach() int {
	// An encoding lengthens a secret, and wrapping adds to that. A Kubernetes Secret has at most 1 MiB.
	const growth, least, most = 4, 1 << 10, 2 << 20
	m.mu.RLock()
	defer m.mu.RUnlock()
	return min(least+growth*m.known.longest, most)
}

// CleanPart is Clean for a part of a stream, which before and after surround. It also hides what the part has of a secret
// that begins or ends outside it.
func (m *Masker) CleanPart(before, part, after string) string {
	part = m.hidePart(before, part, after)
	plainBefore, plain, plainAfter := Plain(before), Plain(part), Plain(after)
	if plain == part && plainBefore == before && plainAfter == after {
		return part
	}
	return m.hidePart(plainBefore, plain, plainAfter)
}

func (m *Masker) hidePart(before, part, after string) string {
	text := before + part + after
	found := m.find(text, inProse)
	for _, match := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, span{match[3], match[1] - len("@")})
	}
	var within []span
	for _, s := range found {
		if s = (span{max(s.from-len(before), 0), min(s.to-len(before), len(part))}); s.from < s.to {
			within = append(within, s)
		}
	}
	return replace(part, within)
}
