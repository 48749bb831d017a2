package cluster

import "strings"

const (
	namespaces = "namespaces"
	csrs       = "certificatesigningrequests.certificates.k8s.io"
)

type kind struct {
	name       string
	namespaced bool
}

// kinds returns the resources that the API serves, all at version v1.
func kinds() map[string]kind {
	return map[string]kind{
		namespaces:               {"Namespace", false},
		nodes:                    {"Node", false},
		"persistentvolumes":      {"PersistentVolume", false},
		"persistentvolumeclaims": {"PersistentVolumeClaim", true},
		"configmaps":             {"ConfigMap", true},
		"secrets":                {"Secret", true},
		"services":               {"Service", true},
		"serviceaccounts":        {"ServiceAccount", true},
		"pods":                   {"Pod", true},
		"deployments.apps":       {"Deployment", true},
		"daemonsets.apps":        {"DaemonSet", true},
		"statefulsets.apps":      {"StatefulSet", true},
		"jobs.batch":             {"Job", true},

		csrs:                                 {"CertificateSigningRequest", false},
		"apiservices.apiregistration.k8s.io": {"APIService", false},
		"endpointslices.discovery.k8s.io":    {"EndpointSlice", true},
		"storageclasses.storage.k8s.io":      {"StorageClass", false},

		"rolebindings.rbac.authorization.k8s.io":        {"RoleBinding", true},
		"clusterrolebindings.rbac.authorization.k8s.io": {"ClusterRoleBinding", false},

		"clusterversions.config.openshift.io":         {"ClusterVersion", false},
		"clusteroperators.config.openshift.io":        {"ClusterOperator", false},
		"images.config.openshift.io":                  {"Image", false},
		"proxies.config.openshift.io":                 {"Proxy", false},
		"configs.imageregistry.operator.openshift.io": {"Config", false},
		"routes.route.openshift.io":                   {"Route", true},
	}
}

func apiVersion(resource string) string {
	if _, group, grouped := strings.Cut(resource, "."); grouped {
		return group + "/v1"
	}
	return "v1"
}

// parsePath reads the path of an object or collection, and of its subresource.
func parsePath(path string) (ref Ref, subresource string, ok bool) {
	parts, group := strings.Split(strings.Trim(path, "/"), "/"), ""
	switch {
	case len(parts) > 2 && parts[0] == "api" && parts[1] == "v1":
		parts = parts[2:]
	case len(parts) > 3 && parts[0] == "apis" && parts[2] == "v1":
		group, parts = "."+parts[1], parts[3:]
	default:
		return Ref{}, "", false
	}
	if len(parts) > 2 && parts[0] == namespaces {
		ref.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	ref.Resource, ref.Name, subresource = parts[0]+group, parts[1], parts[2]
	k, known := kinds()[ref.Resource]
	placed := k.namespaced == (ref.Namespace != "") || k.namespaced && ref.Name == ""
	return ref, subresource, known && placed && (subresource == "" || subresource == "status" || subresource == "approval" && ref.Resource == csrs)
}
