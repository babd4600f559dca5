package environment

// MetadataOff returns the variables that keep an SDK with no credentials from asking the cloud's metadata service for the
// node's. They guard against a slip, not against a program that means to. Azure's SDKs have no such variable.
func MetadataOff() map[string]string {
	return map[string]string{
		"AWS_EC2_METADATA_DISABLED":           "true",
		"ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
		"NO_GCE_CHECK":                        "true",
		// Google's SDKs for Go (and so its providers) and for Node can only be sent to another host. Their errors quote its name.
		"GCE_METADATA_HOST": "cloud-metadata-is-off.invalid",
	}
}
