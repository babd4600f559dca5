package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestTheNearestAddressesAreThoseThatAPersonMeant(t *testing.T) {
	const urn = "urn:pulumi:prod::shop::"
	known := []string{
		"aws_iam_role.log", "aws_instance.web[0]", "aws_instance.web[1]", "aws_s3_bucket.logs", `module.net["eu"].aws_vpc.main`,
		urn + "aws:s3/bucket:Bucket::assets", urn + "aws:s3/bucket:Bucket::uploads", urn + "my:index:Site$aws:sqs/queue:Queue::jobs",
	}
	for typed, want := range map[string][]string{
		"aws_s3_bucket.log":                 {"aws_s3_bucket.logs"},
		"aws_instance.web":                  {"aws_instance.web[0]", "aws_instance.web[1]"},
		"aws_vpc.main":                      {`module.net["eu"].aws_vpc.main`},
		"module.net[eu].aws_vpc.main":       {`module.net["eu"].aws_vpc.main`},
		"Assets":                            {urn + "aws:s3/bucket:Bucket::assets"},
		urn + "aws:s3/bucket:Bucket::uplod": {urn + "aws:s3/bucket:Bucket::uploads"},
		"aws:sqs/queue:Queue::jobs":         {urn + "my:index:Site$aws:sqs/queue:Queue::jobs"},
	} {
		assert.Equal(t, want, nearestAddresses(typed, known), typed)
	}
	assert.Equal(t, "aws_s3_bucket.logs", nearestAddresses("module.old.aws_s3_bucket.logs", known)[0])
	assert.Equal(t, urn+"aws:s3/bucket:Bucket::assets", nearestAddresses("urn:pulumi:dev::shop::aws:s3/bucket:Bucket::assets", known)[0])
}

func TestAnUnknownAddressIsRefusedInAShortMessage(t *testing.T) {
	var known []string
	for i := range 10_000 {
		known = append(known, fmt.Sprintf("urn:pulumi:prod::shop::%saws:s3/bucket:Bucket::b%d", strings.Repeat("my:index:Site$", 5), i))
	}
	var problem *contract.Problem
	require.ErrorAs(t, UnknownAddress("b9999x", known), &problem)
	assert.Equal(t, contract.ReasonOperationRefused, problem.Reason)
	assert.Contains(t, problem.Message, "The nearest addresses are "+known[9999])
	assert.Equal(t, maxNearest, strings.Count(problem.Message, "urn:"))

	require.EqualError(t, UnknownAddress("a.b", []string{"a.c", "a.c"}), "The stack has no resource a.b. The nearest address is a.c.")
	require.EqualError(t, UnknownAddress("a.b", nil), "The stack has no resource a.b, nor any other.")
}
