package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhyTellsOfARefusalThatOnlyAnEventHolds(t *testing.T) {
	for age, code := range map[time.Duration]int{time.Second: 3, time.Hour: 4} {
		event := &corev1.Event{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Event"}, ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app.1"},
			Message: "request is too large", LastTimestamp: metav1.NewTime(testNow.Add(-age)),
		}
		output := newCluster(t, stack("app", running), event).expect(code, "why", "app")
		if code == 3 {
			assert.Contains(t, output, "request is too large")
		}
	}
}
