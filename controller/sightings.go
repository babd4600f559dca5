package controller

import (
	"sync"

	"holdfast.dev/holdfast/internal/contract"
)

// sightings holds what each object's last reconcile found, against which its workflow's requests are checked.
type sightings struct {
	mu   sync.Mutex
	last map[contract.ObjectRef]sighting
}

// sighting is zero for an object whose desired state is not known just now.
type sighting struct {
	uid string
	// digest and lost are the desired state's.
	digest string
	lost   []string
}

func newSightings() *sightings { return &sightings{last: map[contract.ObjectRef]sighting{}} }

func (s *sightings) note(desired contract.Desired) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last[named(desired.Object)] = sighting{uid: desired.Object.UID, digest: desired.Digest, lost: desired.Lost}
}

func (s *sightings) forget(ref contract.ObjectRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.last, named(ref))
}

func (s *sightings) of(ref contract.ObjectRef) sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.last[named(ref)]; last.uid == ref.UID {
		return last
	}
	return sighting{}
}
