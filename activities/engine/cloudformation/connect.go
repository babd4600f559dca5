package cloudformation

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithy "github.com/aws/smithy-go"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// maxAttempts gives a throttled call a minute or two of growing waits.
const maxAttempts = 10

// connect finds out as whom, and where, the job acts.
func (e *Engine) connect(ctx context.Context) (err error) {
	e.job.Observer.Stage("Connecting to AWS")
	if len(e.job.Inputs.Env) > 0 {
		e.config, err = e.objectsIdentity()
	} else {
		e.config, err = e.workersIdentity(ctx)
	}
	if err != nil {
		return err
	}
	if e.config.Region = cmp.Or(e.options.Region, e.variable("AWS_REGION"), e.variable("AWS_DEFAULT_REGION"), e.options.DefaultRegion, e.config.Region); e.config.Region == "" {
		return contract.Problemf(contract.ReasonSpecInvalid, "Nothing names a region. Set spec.region.")
	}
	e.config.AppID = "cfn-flux-controller"
	e.config.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.RateLimiter = maxAttempts, ratelimit.None })
	}

	tokens := func() *sts.Client {
		return sts.NewFromConfig(e.config, func(o *sts.Options) { o.BaseEndpoint = e.endpoint("STS") })
	}
	if e.options.RoleARN != "" {
		const maxSessionName = 64
		e.config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(tokens(), e.options.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			// A role's trust policy can tell namespaces apart by it.
			o.RoleSessionName = contract.Shorten(e.options.Namespace+"@"+e.options.Name, maxSessionName)
		}))
	}
	caller, err := tokens().GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return failed(cfnopts.CallFailed, "Cannot sign in to AWS", err)
	}
	e.account = aws.ToString(caller.Account)
	e.api = cfn.NewFromConfig(e.config, func(o *cfn.Options) { o.BaseEndpoint = e.endpoint("CLOUDFORMATION") })
	return nil
}

func (e *Engine) variable(name string) string { return e.job.OwnEnvironment()[name] }

// endpoint is the object's, else the administrator's, and else nil for that of AWS.
func (e *Engine) endpoint(service string) *string {
	const general = "AWS_ENDPOINT_URL"
	if address := cmp.Or(e.variable(general+"_"+service), e.variable(general), e.job.Env[general+"_"+service], e.job.Env[general]); address != "" {
		return &address
	}
	return nil
}

// objectsIdentity is built by hand, so that nothing of the worker's can stand in for what the Secret lacks.
func (e *Engine) objectsIdentity() (aws.Config, error) {
	id, key := e.variable("AWS_ACCESS_KEY_ID"), e.variable("AWS_SECRET_ACCESS_KEY")
	if id == "" || key == "" {
		return aws.Config{}, contract.Problemf(contract.ReasonSpecInvalid, "spec.credentialsSecretRef: the Secret needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	}
	return aws.Config{
		Credentials: credentials.NewStaticCredentialsProvider(id, key, e.variable("AWS_SESSION_TOKEN")),
		HTTPClient:  awshttp.NewBuildableClient().WithTimeout(time.Minute).WithDialerOptions(func(d *net.Dialer) { d.Control = e.job.DialControl }),
	}, nil
}

func (e *Engine) workersIdentity(ctx context.Context) (aws.Config, error) {
	if !e.job.UseWorkerCredentials {
		return aws.Config{}, contract.Problemf(contract.ReasonAccessDenied,
			"It has no AWS credentials. Set spec.credentialsSecretRef, or have the administrator add %q to the worker's --aws-identity-namespaces.", e.options.Namespace)
	}
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(cmp.Or(e.options.Region, e.options.DefaultRegion)),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)))
	return loaded, failed(cfnopts.CallFailed, "Cannot load the worker's AWS identity", err)
}

// failed keeps AWS's own words of an error, and drops the request's id, which would differ with every retry.
func failed(detail, what string, err error) error {
	if err == nil || engine.Classified(err) {
		return err
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return engine.Failed(detail, "%s: %s: %s", what, answer.ErrorCode(), answer.ErrorMessage())
	}
	return engine.Failed(detail, "%s: %v", what, err)
}

// says reports whether AWS has refused a call with one of these phrases, or with it as the code.
func says(err error, phrases ...string) bool {
	answer, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.ContainsFunc(phrases, func(phrase string) bool {
		return answer.ErrorCode() == phrase || answer.ErrorCode() == "ValidationError" && strings.Contains(answer.ErrorMessage(), phrase)
	})
}
