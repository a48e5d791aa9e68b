# Plays imported clips as a game does, with an AnimationTree whose root motion moves the character.
# Each job in jobs.json has a file, one clip or two to blend evenly, and a number of frames.
# played.json gets each job's clips, with their lengths and whether they loop, and where each bone was in each frame.
extends SceneTree

const FPS = 30.0


func _initialize():
	quit()  # once this returns, even with an error
	var file = File.new()
	file.open("res://jobs.json", File.READ)
	var results = []
	for job in parse_json(file.get_as_text()):
		results.append(play(job))
	file.open("res://played.json", File.WRITE)
	file.store_string(to_json(results))
	file.close()


func play(job):
	var character = load("res://" + job.file).instance()
	root.add_child(character)
	var player = find(character, "AnimationPlayer")
	var skeleton = find(character, "Skeleton")
	var tree = AnimationTree.new()
	character.add_child(tree)
	tree.tree_root = blend_of(job.clips)
	tree.anim_player = tree.get_path_to(player)
	tree.process_mode = AnimationTree.ANIMATION_PROCESS_MANUAL
	tree.set("parameters/blend_position", (job.clips.size() - 1) / 2.0)
	tree.root_motion_track = "%s:root" % character.get_path_to(skeleton)
	tree.active = true

	var joints = {}
	for bone in skeleton.get_bone_count():
		joints[skeleton.get_bone_name(bone)] = []
	var lap = int(round(player.get_animation(job.clips[0]).length * FPS))
	var facing = Basis()
	var space = skeleton.global_transform  # root motion comes in it, and many rigs are turned or scaled
	for frame in job.frames:
		tree.advance(1 / FPS if frame else 0.0)
		var step = space * tree.get_root_motion_transform() * space.affine_inverse()
		character.translation += facing * step.origin  # Godot 3 gives it as the clip has it, however far that has turned
		character.transform.basis *= step.basis
		if frame % lap == 0:
			facing = character.transform.basis
		for bone in skeleton.get_bone_count():
			var at = (skeleton.global_transform * skeleton.get_bone_global_pose(bone)).origin
			joints[skeleton.get_bone_name(bone)].append([at.x, at.y, at.z])

	var clips = {}
	for name in player.get_animation_list():
		clips[name] = {"loop": player.get_animation(name).loop, "seconds": player.get_animation(name).length}
	character.free()
	return {"clips": clips, "joints": joints}


func blend_of(clips):
	var space = AnimationNodeBlendSpace1D.new()
	for number in clips.size():
		var node = AnimationNodeAnimation.new()
		node.animation = clips[number]
		space.add_blend_point(node, number)
	return space


func find(node, type):
	if node.is_class(type):
		return node
	for child in node.get_children():
		var found = find(child, type)
		if found:
			return found
	return null
