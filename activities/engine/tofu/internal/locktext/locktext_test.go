package locktext

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

// These texts follow the CLIs' source, for the backends and versions that tests/tofucli cannot run.
const (
	acquiring = "Error acquiring the state lock: Error message: "
	annsInfo  = `Lock Info:
  ID:        1700
  Path:      the/path
  Operation: OperationTypeApply
  Who:       ann@laptop
  Version:   1.12.1
  Created:   2020-01-02 03:04:05.5 +0000 UTC
  Info:      

`
)

func TestEachBackendsLockIsRead(t *testing.T) {
	ann := engine.Lock{ID: "1700", User: "ann", Host: "laptop", Since: time.Date(2020, time.January, 2, 3, 4, 5, 5e8, time.UTC)}
	withNoID := ann
	withNoID.ID = ""
	for _, c := range []struct {
		backend, command, printed string
		want                      engine.Lock
		remedy                    string
	}{
		{"consul", "plan", acquiring + annsInfo, ann, ""},
		{"gcs", "plan", acquiring + "writing \"gs://b/default.tflock\" failed: googleapi: Error 412\n" + annsInfo, ann, ""},
		{"azurerm", "plan", acquiring + "state blob is already locked\n" + annsInfo, ann, ""},
		{"oss", "plan", acquiring + "invoking PutRow got an error: OTSConditionCheckFail\n" + annsInfo, ann, ""},
		{"cos", "plan", acquiring + "lock file a.tflock exists\n" + annsInfo, ann, ""},
		{"http", "plan", acquiring + "HTTP remote state already locked: ID=theirs\n" + annsInfo, engine.Lock{ID: "theirs"}, ""},
		{"remote", "import", "Error: " + acquiring + "workspace already locked (lock\nID: \"acme/app\")\n" + annsInfo, engine.Lock{ID: "acme/app"}, ""},
		{"kubernetes", "init", "\nError: Error loading state\n\nthe state is already locked by another tofu client\n" + annsInfo, ann, ""},
		{"kubernetes", "plan", acquiring + "the state is already locked by another tofu client\n", engine.Lock{}, "Lease"},
		{"azurerm", "plan", acquiring + "state blob is already locked\nblob metadata \"terraformlockid\" was empty", engine.Lock{}, "break the lease"},
		{"gcs", "init", "\nError: Error loading state\n\nwriting \"gs://b/default.tflock\" failed\n" + annsInfo, withNoID, "delete the object the/path."},
		{"consul", "workspace", "failed to lock state in Consul: " + annsInfo, withNoID, "session"},
		{"pg", "workspace", "failed to lock state in Postgres: Already locked for workspace\ncreation: new\n" + annsInfo, engine.Lock{}, "session"},
	} {
		t.Run(fmt.Sprint(c.backend, " ", c.command), func(t *testing.T) {
			locked := Parse(c.backend, c.command, c.printed)
			require.NotNil(t, locked)
			got := locked.Locks[0]
			got.Since = got.Since.UTC()
			assert.Equal(t, c.want, got)
			assert.Contains(t, locked.Remedy, c.remedy)
			assert.Equal(t, c.want.ID == "", locked.Remedy != "")
		})
	}
}

func TestAFailureToLockOrUnlockIsNobodysLock(t *testing.T) {
	for _, printed := range []string{
		acquiring + "operation error DynamoDB: PutItem, ResourceNotFoundException",
		"Error releasing the state lock: Error message: failed to delete the lock file\n" + annsInfo,
		"Error loading state: \nError unlocking S3 state. Lock ID: 1700\n\nError: AccessDenied\n" + annsInfo,
	} {
		assert.Nil(t, Parse("s3", "init", printed), printed)
		assert.True(t, MayLeaveLock(printed), printed)
	}
}
