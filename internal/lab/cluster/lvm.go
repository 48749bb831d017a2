package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

const (
	lvmClusters    = "lvmclusters.lvm.topolvm.io"
	storageClasses = "storageclasses.storage.k8s.io"
	defaultClass   = "storageclass.kubernetes.io/is-default-class"
	topoLVM        = "topolvm.io"
	topoLVMNode    = "topology.topolvm.io/node"
	lvmImage       = "registry.redhat.io/lvms4/lvms-rhel9-operator:lab"
)

// device returns the disk at a path in a node that is up, or nil.
func (m Member) device(path string) *world.Disk {
	for key, setting := range m.VM.Config {
		if drive := world.ParseProperties(setting); m.Up && strings.HasPrefix(key, "scsi") && drive["wwn"] != "" && path == "/dev/disk/by-id/wwn-"+drive["wwn"] {
			return m.VM.Disk(drive[""])
		}
	}
	return nil
}

// lvmStorage is the LVM operator, with one device class.
func lvmStorage(c *controlPlane) error {
	csv := c.running("lvms-operator")
	if csv == nil {
		return nil
	}
	namespace := Text(csv, "metadata", "namespace")
	clusters, manager := c.List(Ref{Resource: lvmClusters, Namespace: namespace}), Ref{"daemonsets.apps", namespace, "vg-manager"}
	if len(clusters) == 0 {
		if c.Get(manager) != nil {
			c.Delete(manager)
			c.Delete(Ref{Resource: storageClasses, Name: "lvms-vg1"})
			c.ThinPool, c.ThinPools = 0, nil
		}
		return nil
	}
	lvm := clusters[0]
	c.Ensure(manager, Object{"spec": Object{"template": Object{"spec": Object{"containers": []any{Object{"name": "vg-manager", "image": lvmImage}}}}}})
	for _, class := range objectsAt(lvm, "spec", "storage", "deviceClasses") {
		state, statuses := "Ready", []any{}
		for _, m := range c.workloadNodes() {
			own, reason := c.makeVolumeGroup(lvm, class, m)
			if statuses = append(statuses, Object{"node": m.Name(), "status": own, "reason": reason}); own != "Ready" {
				state = own
			}
		}
		if state == "Ready" {
			isDefault := class["default"] == true && !slices.ContainsFunc(c.List(Ref{Resource: storageClasses}), isDefaultClass)
			c.Ensure(Ref{Resource: storageClasses, Name: "lvms-" + Text(class, "name")}, Object{
				"metadata":    Object{"annotations": Object{defaultClass: fmt.Sprint(isDefault)}},
				"provisioner": topoLVM, "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true,
			})
		}
		c.Patch(refOf(lvmClusters, lvm), Object{"status": Object{"state": state, "deviceClassStatuses": []any{
			Object{"name": class["name"], "nodeStatus": statuses},
		}}})
	}
	return nil
}

func isDefaultClass(class Object) bool {
	return Text(class, "metadata", "annotations", defaultClass) == "true"
}

// makeVolumeGroup makes the thin pool once. It does not follow a disk that grows.
func (c *controlPlane) makeVolumeGroup(lvm, class Object, m Member) (state, reason string) {
	paths, _ := Field(class, "deviceSelector", "paths").([]any)
	if !c.after(lvm, "scanned", 0.03) || len(paths) == 0 {
		return "Progressing", ""
	}
	path, _ := paths[0].(string)
	switch disk := m.device(path); {
	case disk == nil:
		return "Failed", fmt.Sprintf("failed to resolve symlink to determine available or setup path: lstat %s: no such file or directory", path)
	case c.ThinPool == 0 && c.server.Settings.Fault == world.DiskNotBlank:
		return "Failed", fmt.Sprintf("mandatory device path %q cannot be used, because it is NOT available: /dev/sdb has an invalid filesystem signature (xfs) and cannot be used", path)
	case c.ThinPools == nil && c.ThinPool != 0: // from a lab that knew only one node
		c.setPool(m, c.ThinPool)
	case c.ThinPools[m.Name()] == 0:
		c.setPool(m, disk.Size/10*9)
	}
	return "Ready", ""
}

func (c *controlPlane) setPool(m Member, size int64) {
	if c.ThinPools == nil {
		c.ThinPools = map[string]int64{}
	}
	c.ThinPools[m.Name()] = size
	maps.DeleteFunc(c.ThinPools, func(name string, _ int64) bool { return c.Get(nodeRef(name)) == nil })
	c.ThinPool = slices.Min(append(slices.Collect(maps.Values(c.ThinPools)), size))
}

// workloadNodes returns the members that are up and take ordinary pods.
func (c *controlPlane) workloadNodes() []Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m Member) bool { return !m.schedulable() || !m.kubeletRuns() || c.Get(nodeRef(m.Name())) == nil })
}

// provision binds a claim of an LVM class, and reports whether it is one. Only a consumer makes that happen.
func (c *controlPlane) provision(claim Object) bool {
	classes := c.List(Ref{Resource: storageClasses})
	named, given := Field(claim, "spec", "storageClassName").(string)
	i := slices.IndexFunc(classes, func(class Object) bool {
		return class["provisioner"] == topoLVM && (Text(class, "metadata", "name") == named || !given && isDefaultClass(class))
	})
	nodes := c.workloadNodes()
	if claim == nil || i < 0 || len(nodes) == 0 {
		return false
	}
	volume, class := "pvc-"+Text(claim, "metadata", "uid"), Text(classes[i], "metadata", "name")
	c.Ensure(Ref{Resource: volumes, Name: volume}, Object{"spec": Object{
		"storageClassName": class, "csi": Object{"driver": topoLVM}, "persistentVolumeReclaimPolicy": "Delete",
		"nodeAffinity": Object{"required": Object{"nodeSelectorTerms": []any{Object{"matchExpressions": []any{Object{
			"key": topoLVMNode, "operator": "In", "values": []any{cmp.Or(Text(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node"), nodes[0].Name())},
		}}}}}},
		"claimRef": Object{"namespace": Text(claim, "metadata", "namespace"), "name": Text(claim, "metadata", "name")},
	}})
	c.Patch(refOf(claims, claim), Object{"spec": Object{"storageClassName": class, "volumeName": volume}, "status": Object{"phase": "Bound"}})
	return true
}

// consumeVolumes stands for the scheduler and the kubelet of pods that run once, and of Deployments with claims.
func consumeVolumes(c *controlPlane) error {
	for _, volume := range c.List(Ref{Resource: volumes}) {
		claim := c.Get(Ref{claims, Text(volume, "spec", "claimRef", "namespace"), Text(volume, "spec", "claimRef", "name")})
		if Text(volume, "spec", "csi", "driver") == topoLVM && Text(volume, "spec", "persistentVolumeReclaimPolicy") == "Delete" && claim == nil {
			c.Delete(refOf(volumes, volume))
		}
	}
	bound := func(owner Object, path ...string) bool {
		return !slices.ContainsFunc(objectsAt(owner, path...), func(volume Object) bool {
			name := Text(volume, "persistentVolumeClaim", "claimName")
			return name != "" && !c.provision(c.Get(Ref{claims, Text(owner, "metadata", "namespace"), name}))
		})
	}
	for _, deployment := range c.List(Ref{Resource: "deployments.apps"}) {
		bound(deployment, "spec", "template", "spec", "volumes")
	}
	for _, pod := range c.List(Ref{Resource: "pods"}) {
		status := Object{"phase": "Pending", "conditions": []any{Condition("PodScheduled", true, "", "")}}
		switch containers := objectsAt(pod, "spec", "containers"); {
		case Text(pod, "spec", "restartPolicy") != "Never" || Text(pod, "status", "phase") == "Succeeded" || len(containers) == 0:
			continue
		case !bound(pod, "spec", "volumes"):
			status["conditions"] = []any{Condition("PodScheduled", false, "Unschedulable", "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims")}
		case containers[0]["image"] != lvmImage:
			status["containerStatuses"] = []any{Object{"state": Object{"waiting": Object{"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}}}
		case c.after(pod, "ended", 0.02):
			status["phase"] = "Succeeded"
			c.extendPool(pod, containers[0])
		}
		c.Patch(refOf("pods", pod), Object{"status": status})
	}
	return nil
}

// extendPool runs no shell. It takes a privileged pod that names lvextend and the device as having done that.
func (c *controlPlane) extendPool(pod, container Object) {
	command, _ := container["command"].([]any)
	if Field(pod, "spec", "hostPID") != true || Field(container, "securityContext", "privileged") != true || !strings.Contains(fmt.Sprint(command), "lvextend") {
		return
	}
	m, found := c.member(Text(pod, "spec", "nodeName"))
	for _, word := range command {
		if !found {
			break
		}
		if disk := m.device(fmt.Sprint(word)); disk != nil {
			c.setPool(m, disk.Size/10*9)
		}
	}
}
