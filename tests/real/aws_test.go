package real

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/mirror"
)

var withAWS = flag.Bool("aws", false, "Run the stories of the AWS provider, which takes 1.3 GB of disk.")

func TestAWS(t *testing.T) {
	if !*withAWS {
		t.Skip("make test-real runs this")
	}
	providers := mirror.Of(t, toolchain.ProviderAWS, toolchain.ProviderArchive)
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			tell(t, cli, providers, map[string]func(*testing.T, *story){
				"lambda":  lambdaGetsTheReviewedPackage,
				"rds":     databaseIsImportedUpdatedAndDestroyedByApproval,
				"storage": killedRoleIsImportedAndNotDuplicated,
				"vpc":     networkIsChangedAndRepaired,
			})
		})
	}
}

// createIn is create for a module of the AWS provider.
func (s *story) createIn(aws *harness.Moto, module string, edits ...func(*spec)) {
	s.t.Helper()
	s.files["provider.tf"] = aws.Provider()
	s.create(module, append(edits, s.UseMoto(aws))...)
}

// elements returns the text of each XML element with this name.
func elements(answer, name string) (texts []string) {
	for _, found := range regexp.MustCompile("<"+name+">([^<]*)</").FindAllStringSubmatch(answer, -1) {
		texts = append(texts, found[1])
	}
	return texts
}

func tfvars(name, value string) map[string]string {
	return map[string]string{"terraform.tfvars": fmt.Sprintf("%s = %q\n", name, value)}
}

func networkIsChangedAndRepaired(t *testing.T, s *story) {
	aws := harness.StartMoto(t)
	aws.Bucket("states")
	s.files = tfvars("release", "first")
	s.createIn(aws, "vpc", s.UseS3(aws, "states", "vpc"), func(spec *spec) { spec.EnableInventory = true })
	s.awaitDeployed()
	assert.Len(t, s.GetTerraform("app").Status.Inventory.Entries, 16)
	id := s.SecretData("outputs")["vpc_id"]
	subnets := func() []string {
		return elements(aws.Query("ec2", "DescribeSubnets", "Filter.1.Name", "vpc-id", "Filter.1.Value.1", id), "subnetId")
	}
	tags := func() []string { return elements(aws.Query("ec2", "DescribeVpcs", "VpcId.1", id), "value") }
	assert.Len(t, subnets(), 4)

	s.EditTerraform("app", manual)
	s.commit(tfvars("release", "second"))
	plan, shown := s.review()
	assert.Equal(t, 1, plan.Summary.Update, shown)
	assert.Regexp(t, `Release.*"first".*"second"`, shown)
	assert.Contains(t, tags(), "first")
	s.approve(plan)
	assert.Contains(t, tags(), "second")

	aws.Query("ec2", "CreateTags", "ResourceId.1", id, "Tag.1.Key", "Release", "Tag.1.Value", "by-hand")
	s.EditTerraform("app", func(spec *spec) { spec.Interval = "3s" })
	repair, shown := s.review()
	s.EditTerraform("app", func(spec *spec) { spec.Interval = "1h" })
	assert.True(t, repair.IsDriftDetectionPlan)
	assert.Regexp(t, `Release.*"by-hand".*"second"`, shown)
	s.approve(repair)
	assert.Contains(t, tags(), "second")

	s.remove()
	assert.Empty(t, subnets())
	assert.NotContains(t, aws.Query("ec2", "DescribeVpcs"), id)
	assert.NotContains(t, aws.S3(http.MethodGet, "states", ""), ".tflock")
}

func databaseIsImportedUpdatedAndDestroyedByApproval(t *testing.T, s *story) {
	aws := harness.StartMoto(t)
	aws.Query("rds", "CreateDBInstance", "DBInstanceIdentifier", "orders", "Engine", "postgres", "DBInstanceClass", "db.t3.micro",
		"AllocatedStorage", "20", "MasterUsername", "app", "MasterUserPassword", "set-by-hand", "BackupRetentionPeriod", "7")
	describe := func(element string) []string { return elements(aws.Query("rds", "DescribeDBInstances"), element) }
	approveOnceTimeHasMoved := func() string {
		plan, shown := s.review()
		reviewed := describe("LatestRestorableTime")
		require.Len(t, reviewed, 1)
		s.Await("the latest restorable time to move", func() error {
			return harness.Unless(describe("LatestRestorableTime")[0] != reviewed[0], "it is still %s", reviewed)
		})
		s.approve(plan)
		return shown
	}
	made := describe("DbiResourceId")

	s.files = tfvars("class", "db.t3.micro")
	s.createIn(aws, "rds")
	s.awaitDeployed()
	assert.Equal(t, made, describe("DbiResourceId"))

	const password = "the-new-master-password"
	s.Secret("database", map[string]string{"password": password})
	s.EditTerraform("app", func(spec *spec) {
		manual(spec)
		spec.Vars = []terraformv1.Variable{
			{Name: "class", Value: harness.JSON("db.t3.large")},
			{Name: "apply_immediately", Value: harness.JSON(true)},
			{Name: "password", ValueFrom: harness.SecretKey("database", "password")},
		}
	})
	shown := approveOnceTimeHasMoved()
	assert.Regexp(t, `instance_class.*"db.t3.micro".*"db.t3.large"`, shown)
	assert.NotContains(t, shown, password)
	assert.Equal(t, []string{"db.t3.large"}, describe("DBInstanceClass"))

	s.EditTerraform("app", func(spec *spec) { spec.Destroy = true })
	assert.Contains(t, approveOnceTimeHasMoved(), "aws_db_instance.orders")
	assert.Empty(t, describe("DBInstanceIdentifier"))
	s.remove()
}

func lambdaGetsTheReviewedPackage(t *testing.T, s *story) {
	aws := harness.StartMoto(t)
	type function struct{ Description, CodeSha256 string }
	functions := func() []function {
		var listed struct{ Functions []function }
		require.NoError(t, json.Unmarshal([]byte(aws.Get("lambda", "2015-03-31/functions")), &listed))
		return listed.Functions
	}

	s.createIn(aws, "lambda", manual)
	plan, shown := s.review()
	reviewed := func(attribute string) string {
		found := regexp.MustCompile(attribute + `\W+"([^"]+)"`).FindStringSubmatch(shown)
		require.NotNil(t, found, "%s in %s", attribute, shown)
		return found[1]
	}
	want := function{Description: reviewed("description"), CodeSha256: reviewed("source_code_hash")}

	s.replaceWorker()
	s.approve(plan)
	assert.Equal(t, []function{want}, functions())

	s.remove()
	assert.Empty(t, functions())
}

func killedRoleIsImportedAndNotDuplicated(t *testing.T, s *story) {
	aws := harness.StartMoto(t)
	roles := func() []string { return elements(aws.Query("iam", "ListRoles"), "RoleName") }
	front, reached := withholdAnswer(t, aws, "CreateRole")
	s.createIn(front, "storage")
	s.await("to create the role", func(harness.Status) bool { return reached() })
	s.replaceWorker()

	made := roles()
	require.Len(t, made, 1)
	listed := s.settle(map[string]string{"aws_iam_role.reader": made[0], "aws_s3_bucket.assets": "shop-assets"})
	assert.Contains(t, listed, "aws_iam_role.reader")
	assert.Empty(t, s.AwaitReady(app).InterruptedCreates)
	assert.Equal(t, made, roles())
	policy := aws.Query("iam", "GetRolePolicy", "RoleName", made[0], "PolicyName", "read")
	assert.Contains(t, strings.Join(elements(policy, "PolicyDocument"), ""), "shop-assets")

	s.remove()
	assert.Empty(t, roles())
	assert.NotContains(t, aws.S3(http.MethodGet, "", ""), "shop-assets")
}
