package refusal

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"holdfast.dev/holdfast/internal/contract"
)

var errEtcd = apierrors.NewInternalError(errors.New("etcdserver: leader changed"))

func TestAPassingErrorIsNoRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, ref := &Tracker{}, contract.ObjectRef{Name: "app"}
		assert.Nil(t, tracker.Lasting(ref, errEtcd))
		time.Sleep(minDuration)
		assert.Nil(t, tracker.Lasting(ref, errors.New("connection refused")))
		assert.NotNil(t, tracker.Lasting(ref, errEtcd))
	})
}
