package queries

import (
	"cmp"
	"container/list"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// maxAnswerBytes is held for an answer until its size is known. The largest is a plan: a full Secret and a full
	// ConfigMap, as JSON.
	maxAnswerBytes = 3 << 20

	// The most bytes that answers have in etcd, and the most that are being made at once.
	totalBytes, namespaceBytes     = 64 << 20, 8 << 20
	totalWorking, namespaceWorking = 8, 2

	// etcd keeps a deleted answer until a compaction, for up to ten minutes by default. So answers of over smallBytes
	// come at a pace that puts about a fifth of its default quota there in that time.
	burstBytes, bytesPerSecond = 128 << 20, 512 << 10
	smallBytes                 = 64 << 10
)

// usage is what some queries hold of the budget.
type usage struct {
	bytes   int64
	working int
}

func (u *usage) add(bytes int64, working int) { u.bytes, u.working = u.bytes+bytes, u.working+working }

// admits reports whether a namespace may begin another answer. One that holds anything leaves half of the budget to those
// that hold nothing, so that a few busy namespaces cannot keep the others waiting.
func admits(total, namespace usage) bool {
	limit := usage{totalBytes, totalWorking}
	if namespace != (usage{}) {
		limit = usage{totalBytes / 2, totalWorking / 2}
	}
	return total.bytes+maxAnswerBytes <= limit.bytes && total.working < limit.working &&
		namespace.bytes+maxAnswerBytes <= namespaceBytes && namespace.working < namespaceWorking
}

// budget bounds the work on queries and the size of their answers, and shares both out between namespaces.
type budget struct {
	mu       sync.Mutex
	total    usage
	accounts map[string]*account
	turns    uint64
	pace     *rate.Limiter
}

// account is one namespace's part of the budget.
type account struct {
	usage
	// waiting has shares, oldest first.
	waiting list.List
	// turn orders the namespaces that wait: it is when this one last began to wait, or was granted a share.
	turn uint64
}

// share is one query's part of the budget.
type share struct {
	// granted is closed when the query's turn has come.
	granted chan struct{}

	budget    *budget
	namespace string
	held      usage
	place     *list.Element
	// heldUntil is when the pace has caught up with the answer.
	heldUntil time.Time
}

// ask queues for a share, which must be released.
func (b *budget) ask(namespace string) *share {
	s := &share{granted: make(chan struct{}), budget: b, namespace: namespace}
	b.change(namespace, func(a *account) {
		if a.waiting.Len() == 0 {
			a.turn = b.nextTurn()
		}
		s.place = a.waiting.PushBack(s)
	})
	return s
}

// settle says that the answer is made, and how large it is.
func (s *share) settle(bytes int64) {
	s.budget.change(s.namespace, func(a *account) {
		s.hold(a, usage{bytes: bytes})
		if now := time.Now(); bytes > smallBytes {
			s.heldUntil = now.Add(s.budget.pace.ReserveN(now, int(min(bytes, burstBytes))).DelayFrom(now))
		}
	})
}

// release gives the share back, or its place in the queue. A share that is ahead of the pace goes back later.
func (s *share) release() {
	if ahead := time.Until(s.heldUntil); ahead > 0 {
		time.AfterFunc(ahead, s.release)
		return
	}
	s.budget.change(s.namespace, func(a *account) {
		a.waiting.Remove(s.place)
		s.hold(a, usage{})
	})
}

func (s *share) hold(a *account, held usage) {
	bytes, working := held.bytes-s.held.bytes, held.working-s.held.working
	a.add(bytes, working)
	s.budget.total.add(bytes, working)
	s.held = held
}

// change edits a namespace's account, and then grants all the shares that the budget allows.
func (b *budget) change(namespace string, edit func(*account)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.accounts == nil {
		b.accounts, b.pace = map[string]*account{}, rate.NewLimiter(bytesPerSecond, burstBytes)
	}
	edited := cmp.Or(b.accounts[namespace], &account{})
	b.accounts[namespace] = edited
	if edit(edited); edited.usage == (usage{}) && edited.waiting.Len() == 0 {
		delete(b.accounts, namespace)
	}
	for a := b.next(); a != nil; a = b.next() {
		s := a.waiting.Remove(a.waiting.Front()).(*share) //nolint:forcetypeassert // The list has only shares.
		s.hold(a, usage{bytes: maxAnswerBytes, working: 1})
		a.turn = b.nextTurn()
		close(s.granted)
	}
}

// next returns the admitted namespace that has waited longest, or nil.
func (b *budget) next() (first *account) {
	for _, a := range b.accounts {
		if a.waiting.Len() > 0 && admits(b.total, a.usage) && (first == nil || a.turn < first.turn) {
			first = a
		}
	}
	return first
}

func (b *budget) nextTurn() uint64 {
	b.turns++
	return b.turns
}
