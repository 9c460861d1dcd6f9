from audio_ecs.tools.cli import main

raise SystemExit(main())
