package cluster

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"snowiz/internal/lab/node"
)

// bootstrap makes the objects that every cluster has.
func bootstrap(c *controlPlane) error {
	for name := range strings.FieldsSeq(`default kube-system kube-public openshift-config openshift-config-managed
		openshift-ingress openshift-image-registry openshift-kube-apiserver-operator openshift-marketplace openshift-operators openshift-ingress-operator`) {
		c.Ensure(Ref{Resource: namespaces, Name: name}, Object{"status": Object{"phase": "Active"}})
	}
	// The lab keeps no secret of the user's, so only the registries' names are true.
	auths := Object{}
	for _, registry := range c.image().Registries {
		auths[registry] = Object{}
	}
	if pullSecret, _ := json.Marshal(Object{"auths": auths}); len(auths) > 0 {
		c.Ensure(Ref{"secrets", "openshift-config", "pull-secret"}, Object{"data": Object{".dockerconfigjson": base64.StdEncoding.EncodeToString(pullSecret)}})
	}
	if c.lead.Progress >= node.Bootstrapped {
		c.Ensure(Ref{"configmaps", "kube-system", "bootstrap"}, Object{"data": Object{"status": "complete"}})
	}
	for _, o := range c.Operators() {
		if o.Name == "ingress" && o.Available {
			c.Ensure(Ref{"configmaps", "openshift-config-managed", "default-ingress-cert"}, Object{"data": Object{"ca-bundle.crt": c.image().IngressCA}})
		}
	}
	return nil
}

// clusterVersion keeps the ClusterOperators and the ClusterVersion.
func clusterVersion(c *controlPlane) error {
	release := c.release()
	var unavailable, degraded []string
	for _, o := range c.Operators() {
		if c.Serving.Distrusted && (o.Name == "console" || o.Name == "authentication") {
			o.Degraded, o.Reason, o.Message = true, "RouteHealth_FailedGet", "x509: certificate signed by unknown authority"
		}
		status := Object{"conditions": []any{
			Condition("Available", o.Available, o.Reason, o.Message),
			Condition("Progressing", o.Progressing, o.Reason, o.Message),
			Condition("Degraded", o.Degraded, o.Reason, o.Message),
		}}
		if o.Available {
			status["versions"] = []any{Object{"name": "operator", "version": release}}
		} else {
			unavailable = append(unavailable, o.Name)
		}
		if o.Degraded {
			degraded = append(degraded, o.Name)
		}
		c.Patch(Ref{Resource: "clusteroperators.config.openshift.io", Name: o.Name}, Object{"spec": Object{}, "status": status})
	}

	release = c.image().Release
	image := c.imageOf(release)
	stamp := func(moment float64) string { return node.TimeOf(c.lead.Guest, moment).UTC().Format(time.RFC3339) }
	history := Object{"state": "Partial", "version": release, "image": image, "startedTime": stamp(node.APIUp), "completionTime": nil, "verified": false}
	complete, available, progressing := c.lead.Progress == node.Complete, "", c.ProgressMessage()
	if complete {
		history["state"], history["completionTime"] = "Completed", stamp(node.Complete)
		available, progressing = "Done applying "+release, "Cluster version is "+release
	}
	failing := Condition("Failing", false, "", "")
	if len(degraded) > 0 {
		failing = Condition("Failing", true, "ClusterOperatorDegraded", "Cluster operator "+strings.Join(degraded, ", ")+" is degraded")
	} else if complete && len(unavailable) > 0 {
		failing = Condition("Failing", true, "ClusterOperatorsNotAvailable", "Cluster operators "+strings.Join(unavailable, ", ")+" are not available")
	}
	c.Patch(versionRef(), Object{"spec": Object{"clusterID": c.image().ID}})
	c.once("channel", func() { c.Patch(versionRef(), Object{"spec": Object{"channel": defaultChannel(release)}}) })
	status, err := c.withUpgrades(Object{
		"desired": Object{"version": release, "image": image}, "history": []any{history},
		"conditions": []any{Condition("Available", complete, "", available), failing, Condition("Progressing", !complete, "", progressing)},
	})
	c.Patch(versionRef(), Object{"status": status})
	return err
}
