package importer

const diskChosen = "snowiz makes the VM's disk and finds it by its serial number"

func (im *importer) agentConfig(root, install field) {
	if root.node == nil {
		return
	}
	im.text(root.get("kind"))
	im.expect(root.get("apiVersion"), "v1beta1")
	if name := root.get("metadata.name"); install.get("metadata.name").node == nil {
		im.take("cluster.name", name)
	} else if text := im.text(name); text != "" && text != im.draft.Get("cluster.name") {
		im.note(Dropped, name, "%sthe cluster's name is the one in %s", describeOld(text), install.file)
	}
	im.take("node.ntp", root.get("additionalNTPSources"))
	im.take("image.minimal", root.get("minimalISO"))
	if base := root.get("bootArtifactsBaseURL"); im.draft.Get("image.minimal") == "" {
		im.drop(base, "snowiz boots from an ISO, and needs this only for a minimal one")
	} else {
		im.take("image.bootArtifactsURL", base)
	}
	im.prefer(&im.layout.rendezvous, im.value(root.get("rendezvousIP")))
	im.layout.dhcpByDefault = root.hasAny("rendezvousIP")
	im.listHosts(root.get("hosts"))
}
