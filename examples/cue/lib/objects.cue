package lib

// These are no definitions, which would be closed to the fields of a patch.

_container: {
	_name: string
	_of: {...}
	out: {
		name:  _name
		image: _of.image
		args:  _of.args
		env: [for key, text in _of.env {name: key, value: text}]
		resources: {requests: {cpu: _of.cpu, memory: _of.memory}, limits: memory: _of.memory}
	}
}

_jobSpec: {
	N=_name: string
	_job: {...}
	out: {
		backoffLimit: _job.retries
		template: spec: {
			restartPolicy: "Never"
			containers: [(_container & {_name: N, _of: _job}).out]
		}
	}
}

_applicationObjects: {
	N=_name: string
	_app:    #Application
	let Labels = {"app.kubernetes.io/name": N}
	out: {
		// It has no replicas, because the autoscaler decides them.
		deployment: _app.patch & {
			apiVersion: "apps/v1"
			kind:       "Deployment"
			metadata: {name: N}
			spec: {
				selector: matchLabels: Labels
				template: {
					metadata: {labels: Labels}
					spec: {
						containers: [(_container & {_name: N, _of: _app}).out & {ports: [{containerPort: _app.port}]}]
					}
				}
			}
		}
		service: {
			apiVersion: "v1"
			kind:       "Service"
			metadata: name: N
			spec: {selector: Labels, ports: [{port: 80, targetPort: _app.port}]}
		}
		autoscaler: {
			apiVersion: "autoscaling/v2"
			kind:       "HorizontalPodAutoscaler"
			metadata: name: N
			spec: {
				scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: N}
				minReplicas: _app.minReplicas
				maxReplicas: _app.maxReplicas
				metrics: [{type: "Resource", resource: {name: "cpu", target: {type: "Utilization", averageUtilization: _app.targetCpu}}}]
			}
		}
		budget: {
			apiVersion: "policy/v1"
			kind:       "PodDisruptionBudget"
			metadata: name: N
			spec: {maxUnavailable: 1, selector: matchLabels: Labels}
		}
	}
}
