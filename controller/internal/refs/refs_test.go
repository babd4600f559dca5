package refs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func testReader() *Reader {
	return NewReader(fake.NewClientBuilder().WithObjects(
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "ours"}, Data: map[string][]byte{"text": []byte("new\n"), "binary": {0xff}}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "theirs"}, Data: map[string][]byte{"text": []byte("x")}},
	).Build(), "team")
}

func secretKey(name, key string) snapshot.Binding {
	return snapshot.Binding{Field: "spec.x", Name: "X", Values: map[string]string{"X": "old"}, From: &snapshot.Origin{Kind: snapshot.FromSecret, Name: name, Key: key}}
}

func TestResolveNamesWhatIsWrong(t *testing.T) {
	notJSON := secretKey("ours", "text")
	notJSON.JSON = true
	for phrase, binding := range map[string]snapshot.Binding{
		"does not exist":             secretKey("theirs", "text"),
		"is not a valid name":        secretKey("other/theirs", "text"),
		"Its keys are: binary, text": secretKey("ours", "absent"),
		"has binary data":            secretKey("ours", "binary"),
		"does not have JSON":         notJSON,
	} {
		_, err := testReader().Resolve(t.Context(), []snapshot.Binding{binding})
		var problem *contract.Problem
		require.ErrorAs(t, err, &problem)
		assert.Contains(t, problem.Message, phrase)
		assert.Equal(t, phrase == "does not exist" || binding.From.Key == "absent", problem.Absent, phrase)
	}
}

func TestRefreshKeepsWhatIsGone(t *testing.T) {
	refreshed, err := testReader().Refresh(t.Context(), []snapshot.Binding{secretKey("ours", "text"), secretKey("ours", "absent"), secretKey("gone", "text")})
	require.NoError(t, err)
	for i, want := range []string{"new\n", "old", "old"} {
		assert.Equal(t, want, refreshed[i].Values["X"])
	}
}
