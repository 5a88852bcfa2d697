// Package lib expands short descriptions of workloads into Kubernetes objects.
package lib

#Name: =~"^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$"

#Workload: {
	// A tag or a digest is required, and "latest" is refused.
	image: =~"[:@]" & !~":latest$"
	args: [...string]
	env: [string]: string
	cpu:    *"100m" | =~"^[0-9]+m?$"
	memory: *"128Mi" | =~"^[0-9]+(Mi|Gi)$"

	// Further fields of the main object, for whatever has no short form.
	patch: {...}
}

#Application: {
	#Workload
	port:        *8080 | int & >0 & <65536
	minReplicas: *1 | int & >=1
	maxReplicas: *(minReplicas * 3) | int & >=minReplicas
	targetCpu:   *70 | int & >0 & <=100
}

#Job: {
	#Workload
	retries: *2 | int & >=0
}

#Cron: {
	#Job
	schedule: =~"^(@[a-z]+|\\S+( \\S+){4})$"
}

Stack: {
	application: [#Name]: #Application
	job: [#Name]:         #Job
	cron: [#Name]:        #Cron
	configMap: [#Name]: [string]: string

	objects: {
		for name, app in application {
			"application-\(name)": (_applicationObjects & {_name: name, _app: app}).out
		}
		for name, spec in job {
			"job-\(name)": {
				apiVersion: "batch/v1"
				kind:       "Job"
				// A Job cannot be changed, so a new image makes a new run.
				metadata: {"name": name, annotations: "cfn-eks/on-immutable": "recreate"}
				"spec": (_jobSpec & {_name: name, _job: spec}).out
				spec.patch
			}
		}
		for name, spec in cron {
			"cron-\(name)": {
				apiVersion: "batch/v1"
				kind:       "CronJob"
				metadata: "name": name
				"spec": {
					schedule:          spec.schedule
					concurrencyPolicy: "Forbid"
					jobTemplate: "spec": (_jobSpec & {_name: name, _job: spec}).out
				}
				spec.patch
			}
		}
		for name, entries in configMap {
			"configMap-\(name)": {apiVersion: "v1", kind: "ConfigMap", metadata: "name": name, data: entries}
		}
	}
}
