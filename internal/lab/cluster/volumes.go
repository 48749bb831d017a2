package cluster

import (
	"fmt"
	"slices"
)

const (
	volumes = "persistentvolumes"
	claims  = "persistentvolumeclaims"
)

// objectsAt returns the objects in a nested list.
func objectsAt(object Object, path ...string) []Object {
	list, _ := Field(object, path...).([]any)
	var objects []Object
	for _, entry := range list {
		if entry, ok := entry.(Object); ok {
			objects = append(objects, entry)
		}
	}
	return objects
}

// listContains reports whether a nested list holds a string.
func listContains(object Object, text string, path ...string) bool {
	list, _ := Field(object, path...).([]any)
	return slices.Contains(list, any(text))
}

// mount returns why a pod cannot have a claim's file system, or nil. It stands
// for the volume binder, the scheduler and the kubelet.
func (c *controlPlane) mount(claim Object) error {
	name, class := Text(claim, "metadata", "name"), Text(claim, "spec", "storageClassName")
	if c.provision(claim) || class != "" && c.Get(Ref{Resource: "storageclasses.storage.k8s.io", Name: class}) != nil {
		return nil
	}
	volume := c.Get(Ref{Resource: volumes, Name: Text(claim, "spec", "volumeName")})
	reserved := Text(volume, "spec", "claimRef", "name")
	if volume == nil || Text(volume, "spec", "storageClassName") != class || !listContains(volume, "ReadWriteOnce", "spec", "accessModes") ||
		reserved != "" && (reserved != name || Text(volume, "spec", "claimRef", "namespace") != Text(claim, "metadata", "namespace")) {
		return fmt.Errorf("0/%d nodes are available: pod has unbound immediate PersistentVolumeClaims (%s)", len(c.Members), name)
	}
	if Text(volume, "spec", "volumeMode") == "Block" || Text(claim, "spec", "volumeMode") == "Block" {
		return fmt.Errorf("volume %s has volumeMode Block, but is specified in volumeMounts", name)
	}
	i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Up && m.schedulable() && allowsNode(volume, c.Get(nodeRef(m.Name()))) })
	if i < 0 {
		return fmt.Errorf("0/%d nodes are available: %[1]d node(s) had volume node affinity conflict (%s)", len(c.Members), name)
	}
	path := Text(volume, "spec", "local", "path")
	if c.Members[i].device(path) != nil {
		return nil
	}
	return fmt.Errorf("MountVolume.NewMounter initialization failed for volume %q : path %q does not exist", Text(volume, "metadata", "name"), path)
}

// allowsNode reports whether a volume's node affinity matches a node.
func allowsNode(volume, node Object) bool {
	return slices.ContainsFunc(objectsAt(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms"), func(term Object) bool {
		return !slices.ContainsFunc(objectsAt(term, "matchExpressions"), func(rule Object) bool {
			return Text(rule, "operator") != "In" || !listContains(rule, Text(node, "metadata", "labels", Text(rule, "key")), "values")
		})
	})
}
