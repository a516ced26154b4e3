from maddpg_tf.cli import main

main()
